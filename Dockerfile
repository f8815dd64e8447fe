# One image for every service: Fedward, its libraries and Postgres.
ARG BASE_IMAGE=debian:trixie-slim

FROM ${BASE_IMAGE} AS system
# The major version is fixed, since another Postgres cannot open existing volumes.
RUN mkdir -p /etc/postgresql-common \
 && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.conf \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates postgresql-17 python3 python3-venv tini \
 && rm -rf /var/lib/apt/lists/*

# The libraries are listed in a stage of their own, so that other edits to pyproject.toml do not
# install them again.
FROM system AS requirements
COPY pyproject.toml /
RUN python3 -c "import tomllib; p = tomllib.load(open('/pyproject.toml', 'rb')); \
print(*p['build-system']['requires'], *p['project']['dependencies'], sep='\n')" > /requirements.txt

FROM system
ENV PATH=/opt/fedward/bin:/usr/lib/postgresql/17/bin:$PATH \
    VIRTUAL_ENV=/opt/fedward UV_NO_CACHE=1
ARG TORCH_BACKEND=cpu
COPY constraints.txt /opt/build/
COPY --from=requirements /requirements.txt /opt/build/
# Triton is 1 GB, and needs a C compiler, which the image lacks. Containers cannot write bytecode,
# so it is compiled here, but not for the libraries' tests, nor for plotly, of which only the script
# is served. A library may hold a file for another Python, which does not compile.
RUN cd /opt/build \
 && echo triton > excludes.txt \
 && python3 -m venv /opt/fedward \
 && pip install --quiet --no-cache-dir --constraint constraints.txt uv \
 && uv pip install ${TORCH_BACKEND:+--torch-backend=$TORCH_BACKEND} \
        --constraint constraints.txt --excludes excludes.txt --requirement requirements.txt \
 && { python -m compileall -qq -j 0 -x '/tests/|/plotly/' /opt/fedward/lib || true; }

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --no-create-home --home-dir /fedward/tmp fedward \
 && install -d -o fedward -g fedward -m 700 /fedward/postgres /fedward/socket \
 && install -d -m 1777 /fedward/tmp
ENV PGDATA=/fedward/postgres/data PGHOST=/fedward/socket PGUSER=fedward PGDATABASE=fedward \
    HOME=/fedward/tmp TMPDIR=/fedward/tmp XDG_CACHE_HOME=/fedward/tmp XDG_CONFIG_HOME=/fedward/tmp \
    LANG=C.UTF-8 PYTHONUNBUFFERED=1

COPY . /opt/build/source
# The chmod undoes a strict umask on the host, which COPY carries over.
RUN cd /opt/build/source \
 && chmod -R a+rX . \
 && install docker/entry/* /usr/local/bin/ \
 && uv pip install --no-deps --no-build-isolation . \
 && python -m compileall -q /opt/fedward/lib/python3*/site-packages/fedward*

USER fedward
ENTRYPOINT ["tini", "--"]
CMD ["fedward", "--help"]
