# What stack.sh checks before it builds or writes anything.

# MiB for a hospital that trains a network; and for control, its database, the aggregator and the loader.
SITE_MIB=550
SERVICES_MIB=1200
# What Flower's own programs add to each hospital, and to the aggregator.
FLOWER_MIB=450

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# check_number NAME VALUE LOWEST HIGHEST
check_number() {
    [[ $2 =~ ^(0|[1-9][0-9]{0,5})$ ]] && (($2 >= $3 && $2 <= $4)) \
        || fail "$1=$2 is not allowed. Give a whole number from $3 to $4."
}

check_docker() {
    command -v docker >/dev/null \
        || fail "Docker is not installed. See https://docs.docker.com/get-docker/, or do without it: make demo"
    local problem
    if ! problem=$(docker version 2>&1 >/dev/null); then
        [[ $problem != *"permission denied"* ]] \
            || fail "You may not use the Docker engine. Join the docker group and log in again: sudo usermod -aG docker \$USER"
        fail "The Docker engine is not running. Start Docker Desktop, or: sudo systemctl start docker" "($problem)"
    fi
    docker compose version >/dev/null 2>&1 \
        || fail "Docker's Compose plugin is missing, and the old docker-compose will not do." \
            "Install it (https://docs.docker.com/compose/install/), or run docker/prepare-machine.sh"
}

# check_running SERVICE
check_running() {
    check_docker
    [ -n "$(docker compose ps --quiet "$1" 2>/dev/null)" ] \
        || fail "Fedward is not running. Start it with: make $(joined && echo join || echo up)"
}

# check_memory HOSPITALS REFERENCE RUNTIME
check_memory() {
    local has needs fit advice="Give Docker more memory"
    local site=$SITE_MIB services=$SERVICES_MIB
    [ "$3" = warm ] || ((site += FLOWER_MIB, services += FLOWER_MIB))
    has=$(($(docker info --format '{{.MemTotal}}') / 1048576))
    needs=$((services + ($1 + $2) * site))
    fit=$(((has - services) / site - $2))
    ((needs > has)) || return 0
    ((fit < 1)) || advice="$fit fit: make up HOSPITALS=$fit. Or give Docker more memory"
    fail "HOSPITALS=$1 needs about $needs MiB of memory, and the Docker engine has $has MiB." \
        "$advice, or do without containers: fedward up --hospitals $1"
}

check_port() {
    (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null || return 0
    [ "$(docker compose port control 8000 2>/dev/null)" = "127.0.0.1:$1" ] \
        || fail "Port $1 is in use by another program. Stop it, or choose another port: make up PORT=$(($1 + 1))"
}

check_base_image() {
    local problem
    docker image inspect "$1" >/dev/null 2>&1 || problem=$(docker pull --quiet "$1" 2>&1) \
        || fail "The base image $1 cannot be pulled." "($problem)" \
            "Set BASE_IMAGE to a Debian 13 image that you can reach, or make one with docker/prepare-machine.sh"
}
