# shellcheck shell=sh disable=SC2154
# What a program's commands are checked by. A failure is a line in "$archsweep_notes/failed", with the
# number of the command and its status. 141 is SIGPIPE: a reader such as head had read enough.
archsweep_jobs=
archsweep_settled=

# NUMBER [FILE]: notes that the command before has failed.
archsweep_note() {
    set -- "$1" "${2:-failed}" $?
    [ "$3" = 141 ] || echo "$1 $3" >>"$archsweep_notes/$2"
}

# NUMBER: ends the shell if the command before, or any earlier one, has failed.
archsweep_check() {
    set -- "$1" $?
    [ ! -s "$archsweep_notes/failed" ] || exit 1
    [ "$2" != 0 ] || return 0
    [ "$2" = 141 ] || echo "$1 $2" >>"$archsweep_notes/failed"
    exit "$2"
}

# FILE: gives the pipeline before the status of a command in it that failed.
archsweep_pipe() {
    set -- "$archsweep_notes/$1" $?
    [ -s "$1" ] || return "$2"
    IFS=' ' read -r _ archsweep_status <"$1"
    : >|"$1"
    return "$archsweep_status"
}

# NUMBER: notes that a background job has failed, unless it was told to end.
archsweep_job() {
    set -- "$1" $?
    case $2 in 129 | 130 | 141 | 143) ;; *) echo "$1 $2" >>"$archsweep_notes/failed" ;; esac
}

kill() {
    [ "${1-}" = -0 ] || for archsweep_id; do archsweep_settled="$archsweep_settled $archsweep_id "; done
    command kill "$@"
}

# The shell's own gives the status of its last argument only, and 0 if it has none.
wait() {
    archsweep_status=0
    case ${1--} in
    -)
        while [ -n "$archsweep_jobs" ]; do
            archsweep_id=${archsweep_jobs%% *}
            archsweep_jobs=${archsweep_jobs#* }
            case $archsweep_settled in
            *" ${archsweep_id#*:} "*) ;;
            *) command wait "${archsweep_id#*:}" || archsweep_job "${archsweep_id%:*}" ;;
            esac
        done
        command wait
        ;;
    -*) command wait "$@" ;;
    *)
        for archsweep_id; do
            case $archsweep_settled in
            *" $archsweep_id "*) command wait "$archsweep_id" || [ $? -gt 128 ] ;;
            *) command wait "$archsweep_id" ;;
            esac || archsweep_status=$?
            archsweep_settled="$archsweep_settled $archsweep_id "
        done
        return "$archsweep_status"
        ;;
    esac
}
