#!/usr/bin/env bash
# The Docker targets of `make`. The host needs only Docker, since the Python steps run inside the
# image. Written for bash 3.2, which macOS has.
set -euo pipefail
cd -P "$(dirname "$0")/.."
. docker/checks.sh
. docker/membership.sh

# Compose prefers the shell's variables to .env, and these may be set for another federation.
unset FEDWARD_TOKEN FEDWARD_READ_TOKEN FEDWARD_INTERNAL_TOKEN FEDWARD_PORT
unset FEDWARD_RUNTIME FEDWARD_DEVICE

me=$(id -u):$(id -g)

# saved KEY DEFAULT: a value from .env.
saved() {
    local value
    value=$(sed -n "s/^$1=//p" .env 2>/dev/null | tr -d "'\"" | tail -n 1) || true
    echo "${value:-${2:-}}"
}

project_name() {
    docker compose --file docker-compose.yml config --no-interpolate | sed -n 's/^name: //p' | tr -d \"
}

# digest_inputs SETTING...: a digest of these, and of the name and content of each file that the
# build can see. A file that cannot be read counts by its error, and is the build's to report.
digest_inputs() {
    local digest
    digest=$(command -v sha256sum || echo shasum) # macOS may have only the second
    {
        echo "$@"
        find -L Dockerfile .dockerignore $(sed -n 's/^!//p' .dockerignore) \
            -name __pycache__ -prune -o -type f -exec "$digest" {} + 2>&1 || true
    } | LC_ALL=C sort | "$digest" | cut -d ' ' -f 1
}

# Sets $image, $previous_image and $inputs, and builds unless the image was made from those inputs.
build() {
    local base=${BASE_IMAGE:-debian:trixie-slim} quiet= backend=cpu built_from
    ((!gpu)) || backend= # PyPI's build has CUDA
    backend=${TORCH_BACKEND-$backend}
    check_base_image "$base"
    inputs=$(digest_inputs "$(docker image inspect --format '{{.Id}}' "$base")" "$backend")
    image=fedward:$(project_name)
    previous_image=$(docker image ls --quiet "$image")
    if [ -n "$previous_image" ]; then
        built_from=$(docker image inspect --format '{{index .Config.Labels "fedward.inputs"}}' "$image")
        [ "$built_from" != "$inputs" ] || return 0
        quiet=--quiet
    fi
    echo "Building the image (minutes at first, and after a change of libraries)."
    # Attestations would give each build a new id, and Compose would then replace every container.
    BUILDX_NO_DEFAULT_ATTESTATIONS=1 docker build $quiet --tag "$image" --label "fedward.inputs=$inputs" \
        --build-arg "BASE_IMAGE=$base" --build-arg "TORCH_BACKEND=$backend" . >/dev/null \
        || fail "The image could not be built; the cause is above." \
            "If download.pytorch.org is out of reach, take torch from PyPI: make up TORCH_BACKEND="
}

# Both files are made aside, and take their places only when complete.
write_files() {
    stage=$(mktemp -d "$PWD/.make-up.XXXXXX")
    trap 'rm -rf "$stage"' EXIT
    [ ! -f .env ] || cp -p .env "$stage"
    docker run --rm --network none --user "$me" --volume "$stage:/stage" "$image" \
        fedward compose files /stage "${federation[@]}" --port "$port" --publish "$publish" \
        --runtime "$runtime" --gpu "$gpu"
    # Made now, so that a policy or plugin written later applies at once, and so that Docker does not make
    # them as root.
    for folder in plugins $(grep -o 'policies/[^:]*' "$stage/docker-compose.override.yml"); do
        (umask 022 && mkdir -p "$folder")
    done
    mv "$stage/.env" "$stage/docker-compose.override.yml" .
}

# Compose reports each step for each volume and container. That is shown only after a failure.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    tail -n 5 <<<"$output" >&2
    return 1
}

tool() {
    docker compose --progress quiet run --rm --no-deps "$@"
}

# Sets what a federation and a hospital on another machine both choose.
read_choices() {
    runtime=${RUNTIME:-$(saved FEDWARD_RUNTIME warm)}
    gpu=${GPU:-$(saved GPU 0)}
    [[ $runtime =~ ^(warm|superlink)$ ]] || fail "RUNTIME=$runtime is not allowed. Give warm or superlink."
    check_number GPU "$gpu" 0 1
}

up() {
    read_choices
    hospitals=${HOSPITALS:-$(saved HOSPITALS 5)}
    reference=${REFERENCE:-$(saved REFERENCE 1)}
    port=${PORT:-$(saved FEDWARD_PORT 8000)}
    publish=${PUBLISH-$(saved PUBLISH)}
    public_host=${PUBLIC_HOST-$(saved PUBLIC_HOST)}
    ! joined || fail "This folder holds one hospital of a federation elsewhere. Start it with: make join"
    [[ $publish =~ ^([0-9.]+:[0-9]+)?$ ]] \
        || fail "PUBLISH=$publish is not allowed. Give an address and a port, such as 0.0.0.0:9092."
    [[ $public_host =~ ^[A-Za-z0-9.-]*$ ]] \
        || fail "PUBLIC_HOST=$public_host is not allowed. Give a name or an address, without a port."
    [[ $runtime = warm || -z $publish || -n $public_host ]] \
        || fail "A SuperNode checks the name that it dials. Give it: make up PUBLIC_HOST=fedward.example.org"
    check_number HOSPITALS "$hospitals" 1 50
    check_number REFERENCE "$reference" 0 1
    check_number PORT "$port" 1 65535
    check_docker
    check_memory "$hospitals" "$reference" "$runtime"
    check_port "$port"
    federation=(--hospitals "$hospitals" --reference "$reference" --public-host "$public_host")

    build
    write_files

    echo "Starting $hospitals hospitals, the aggregator and control."
    { quietly tool certificates compose certificates "${federation[@]}" \
        && quietly docker compose up --wait --remove-orphans; } \
        || fail "The stack did not start. See why with: docker compose logs --tail 20"
    if [ -n "$previous_image" ] && [ "$previous_image" != "$(docker image ls --quiet "$image")" ]; then
        docker image rm "$previous_image" >/dev/null 2>&1 || true # another stack may be using it
    fi
    tool loader compose defaults --image "$inputs"

    cat <<END

Fedward is up at $(saved FEDWARD_URL), and its token is in .env. This link logs in:

  $(saved FEDWARD_URL)/#token=$(saved FEDWARD_TOKEN)

Or start a run with:

  . ./.env && curl -H "Authorization: Bearer \$FEDWARD_TOKEN" -H 'Content-Type: application/json' \\
    -d '{"dataset": "synthetic-ecg"}' "\$FEDWARD_URL/v1/runs"
END
}

# open_spec TARGET [--source]: sets $spec to the experiment file, and $access to the options that
# give a container that file and the paths that it names, and nothing else of the host. Each is
# mounted at its own path, so that relative paths resolve, and messages read, as on the host.
open_spec() {
    [ -n "${SPEC:-}" ] || fail "Name an experiment file: make $1 SPEC=examples/ecg-mitbih.yaml"
    spec=$(absolute "$SPEC" "$PWD")
    [ -f "$spec" ] || fail "There is no file $spec. Mend SPEC; a relative path starts from the project's folder."
    spec=$(cd -P "${spec%/*}/" && pwd)/${spec##*/}
    if joined; then check_running hospital; else check_running control; fi

    local data paths path place
    data=$(physical "$(absolute "${FEDWARD_DATA_DIR:-data}" "$PWD")")
    access=(--volume "$spec:$spec:ro" --env "FEDWARD_DATA_DIR=$data" --env "HOME=$HOME")
    paths=$(tool --no-TTY --user "$me" "${access[@]}" client compose paths "$spec" "${@:2}" </dev/null)
    while IFS= read -r path; do
        [ -n "$path" ] || continue
        for place in "$(absolute "$path" "${spec%/*}")" "$(absolute "$path" "$data")"; do
            if [ -e "$place" ]; then
                access+=(--volume "$(physical "$place"):$place:ro")
                break
            fi
        done
    done <<<"$paths"
}

# absolute PATH FOLDER: the path as seen from that folder.
absolute() {
    case $1 in
        /*) echo "$1" ;;
        \~/*) echo "$HOME/${1#\~/}" ;;
        *) echo "$2/$1" ;;
    esac
}

physical() {
    realpath "$1" 2>/dev/null || echo "$1"
}

load() {
    open_spec load --source
    tool "${access[@]}" loader load "$spec" --home /fedward/home
}

unload() {
    [ -n "${DATASET:-}" ] || fail "Name the data set: make unload DATASET=mitbih"
    check_running control
    tool loader datasets delete --home /fedward/home -- "$DATASET"
}

hospital-load() {
    ! joined || HOSPITAL=$(saved HOSPITAL)
    joined || [[ ${HOSPITAL:-} =~ ^hospital-[0-9]+$ ]] \
        || fail "Name the hospital: make hospital-load HOSPITAL=hospital-2 SPEC=FILE"
    open_spec "hospital-load HOSPITAL=$HOSPITAL" --source
    joined || [ -n "$(docker compose ps --quiet "$HOSPITAL" 2>/dev/null)" ] \
        || fail "$HOSPITAL is not running. See which are with: docker compose ps"
    tool "${access[@]}" --volume "$(project_name)_$HOSPITAL-inbox:/fedward/home/inbox/$HOSPITAL" \
        site-loader hospital load "$spec" --home /fedward/home --name "$HOSPITAL"
}

run() {
    open_spec run
    tool --user "$me" "${access[@]}" client run "$spec"
}

study() {
    open_spec study
    mkdir -p reports
    tool --user "$me" "${access[@]}" --volume "$PWD/reports:$PWD/reports" --workdir "$PWD" \
        client study "$spec"
}

down() {
    check_docker
    # By name alone, Compose finds the containers without .env or the override.
    project=$(project_name)
    quietly docker compose --project-name "$project" down --remove-orphans
}

# Volumes are found by label, to include those of hospitals that a smaller `make up` left out.
erase() {
    down
    for volume in $(docker volume ls --quiet --filter "label=com.docker.compose.project=$project"); do
        docker volume rm "$volume" >/dev/null
    done
    rm -f .env docker-compose.override.yml
}

"$1"
