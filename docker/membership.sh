# The targets by which a hospital on another machine joins. stack.sh reads this file.

joined() {
    [ -n "$(saved COMPOSE_FILE)" ]
}

# remember KEY VALUE: the last line for a key counts.
remember() {
    [ "$2" = "$(saved "$1")" ] || echo "$1=$2" >>.env
}

# At the new hospital.
request() {
    [[ ${HOSPITAL:-} =~ ^[A-Za-z0-9][A-Za-z0-9_.-]*$ ]] \
        || fail "Name this hospital, in letters, digits and dashes: make request HOSPITAL=st-marys"
    [ ! -f .env ] || [ "$(saved HOSPITAL)" = "$HOSPITAL" ] \
        || fail "This folder already holds a federation or another hospital. Use a second checkout."
    read_choices
    check_docker
    build
    local pem file=docker-compose.hospital.yml
    pem=$(COMPOSE_FILE=$file tool --no-TTY certificates hospital request "$HOSPITAL" </dev/null)
    [ -f .env ] || printf 'COMPOSE_FILE=%s\nHOSPITAL=%s\n' "$file" "$HOSPITAL" >.env
    remember GPU "$gpu"
    remember FEDWARD_DEVICE "$( ((gpu)) && echo gpu || echo cpu)"
    echo "$pem" >"$HOSPITAL.request"
    echo "Send $HOSPITAL.request, which holds no secret, to whoever runs the federation."
}

# At the federation.
invite() {
    [ -f "${REQUEST:-}" ] || fail "Name the hospital's request: make invite REQUEST=st-marys.request"
    check_running control
    local pem file=${REQUEST%.request}.invitation
    pem=$(tool --no-TTY certificates hospital invite - <"$REQUEST")
    echo "$pem" >"$file"
    echo "Send $file back, with the address of the aggregator."
    [ -n "$(saved PUBLISH)" ] || echo "It is not published yet: make up PUBLISH=0.0.0.0:9092"
}

# At the new hospital. Without an invitation, this starts a hospital that has joined before.
join() {
    joined || fail "Begin with: make request HOSPITAL=NAME"
    AGGREGATOR=${AGGREGATOR:-$(saved AGGREGATOR)}
    [[ $AGGREGATOR =~ ^[][A-Za-z0-9.:-]+:[0-9]+$ ]] \
        || fail "Give the aggregator's address: make join INVITATION=FILE AGGREGATOR=host:9092"
    [ -n "$(saved AGGREGATOR)" ] || [ -f "${INVITATION:-}" ] \
        || fail "Name the invitation: make join INVITATION=FILE AGGREGATOR=$AGGREGATOR"
    read_choices
    check_docker
    [ -z "${INVITATION:-}" ] || tool --no-TTY certificates hospital accept - <"$INVITATION"
    remember AGGREGATOR "$AGGREGATOR"
    remember FEDWARD_RUNTIME "$runtime"
    (umask 022 && mkdir -p plugins "policies/$(saved HOSPITAL)")
    quietly docker compose up --wait || fail "The hospital did not start. See why with: docker compose logs"
    echo "$(saved HOSPITAL) is up. Give it data with: make hospital-load SPEC=FILE"
}

# At the federation.
revoke() {
    [ -n "${HOSPITAL:-}" ] || fail "Name the hospital: make revoke HOSPITAL=st-marys"
    check_running control
    tool --no-TTY certificates hospital revoke ${UNDO:+--undo} -- "$HOSPITAL" </dev/null
}
