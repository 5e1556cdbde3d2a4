#!/bin/sh
# Installs or upgrades Symbiote for this user, on Linux or macOS. It never changes SYMBIOTE_HOME.
set -eu

usage() {
    cat <<'END'
Usage: sh install.sh [SOURCE] [--ref NAME] [--extras LIST] [--no-init]

  SOURCE         A git URL, or a folder that holds a clone. By default the clone
                 that holds this script, or else the source of the last run.
  --ref NAME     The branch or tag to take from a git URL.
  --extras LIST  Any of browser,calendar,heic,mail,matrix,postgres,semantic,slack,voice,whatsapp, or all. Installed ones stay.
  --no-init      Do not go on to `symbiote init`.
END
}

# The versions for which constraints.txt has wheels, as in pyproject.toml.
PYTHONS='>=3.11,<3.14' # 3.14 works, but WordLlama has no wheels for it
fits() { "$1" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null; }

say() { printf '%s\n' "$*"; }
has() { command -v "$1" >/dev/null 2>&1; }
is_clone() { grep -qs '^name = "symbiote"' "$1/pyproject.toml"; }
fail() {
    say "Error: $*" >&2
    exit 1
}

read_arguments() {
    source='' ref='' extras='' init=yes
    while [ $# -gt 0 ]; do
        case $1 in
        --ref | --extras)
            [ $# -gt 1 ] || fail "$1 needs a value."
            if [ "$1" = --ref ]; then ref=$2; else extras="$extras,$2"; fi
            shift
            ;;
        --no-init) init='' ;;
        -h | --help) usage && exit ;;
        -*) fail "Unknown option $1. See --help." ;;
        *)
            [ -z "$source" ] || fail "Give one source, not both $source and $1."
            source=$1
            ;;
        esac
        shift
    done
}

find_tools() {
    uv='' python=''
    if uv --version >/dev/null 2>&1; then
        uv=yes
        return
    fi
    for python in python3.13 python3.12 python3.11 python3 python3.14 python; do
        fits "$python" && return
    done
    fail "Symbiote needs uv, or Python 3.11 to 3.14, and neither is on PATH. Install one and run this again."
}

# Sets `clone` to the folder to install from.
fetch() {
    if [ -z "$source" ]; then
        if [ -f "$0" ] && is_clone "$(dirname -- "$0")"; then
            source=$(dirname -- "$0")
        elif [ -f "$prefix/origin" ]; then
            source=$(sed -n 1p "$prefix/origin")
            ref=${ref:-$(sed -n 2p "$prefix/origin")}
        else
            fail "Name the git URL or the clone to install from, as in: curl ... | sh -s -- URL"
        fi
    fi
    if is_clone "$source"; then
        [ -z "$ref" ] || fail "--ref is for a git URL. In a clone, switch to the branch yourself."
        source=$(CDPATH='' cd -- "$source" && pwd)
        clone=$source
        return
    fi
    has git || fail "Installing from a URL needs git, which is not on PATH."
    # The last copy stays until the new one is whole. It is kept afterwards, since extras are installed from it.
    clone=$prefix/source
    rm -rf "$clone.new"
    git clone --quiet --depth 1 ${ref:+--branch "$ref"} -- "${source#git+}" "$clone.new" ||
        fail "The source is neither a clone of Symbiote nor a git URL that answers."
    is_clone "$clone.new" || { rm -rf "$clone.new" && fail "That repository does not hold Symbiote."; }
    rm -rf "$clone"
    mv "$clone.new" "$clone"
}

# Adds the extras that are there already, so that they too move to the tested versions.
choose_extras() {
    found='from symbiote.channels.table import installed_extras; print(*installed_extras())'
    kept=$("$venv/bin/python" -I -c "$found" 2>/dev/null || cat "$prefix/extras" 2>/dev/null || true)
    extras=$(say "$extras,$kept" | tr ', ' '[\n*]' | sed '/^$/d' | sort -u | paste -s -d , -)
    known=$(sed -n '/^\[project.optional-dependencies/,/^\[project.scripts/s/^\([a-z]*\) = .*/\1/p' "$clone/pyproject.toml")
    for extra in $(say "$extras" | tr , ' '); do
        say "$known" | grep -qxF -- "$extra" || fail "There is no extra named $extra. See --help."
    done
}

install_package() (
    # Relative paths from here on: uv splits the path of a constraints file at its spaces.
    cd "$clone"
    target=".${extras:+[$extras]}"
    if [ "$uv" ]; then
        fits "$venv/bin/python" || uv venv --quiet --clear --no-project --python "$PYTHONS" "$venv" || return
        # Unlike pip, uv would leave compiling to the first start.
        export UV_COMPILE_BYTECODE="${UV_COMPILE_BYTECODE:-1}"
        uv pip install --quiet --python "$venv/bin/python" --reinstall-package symbiote -c constraints.txt "$target"
    else
        fits "$venv/bin/python" || rm -rf "$venv"
        if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
            "$python" -m venv "$venv" || fail "Python cannot make an environment. On Debian or Ubuntu, install python3-venv."
        fi
        "$venv/bin/python" -m pip install --quiet -c constraints.txt "$target"
    fi
)

link_command() {
    mkdir -p "$bin"
    command=$bin/symbiote
    if [ -e "$command" ] && [ "$(readlink "$command")" != "$venv/bin/symbiote" ]; then
        say "$command is another program, and was left alone."
        command=$venv/bin/symbiote
    else
        ln -sf "$venv/bin/symbiote" "$command"
        case :$PATH: in
        *:"$bin":*) command=symbiote && return ;;
        *) say "Add $bin to PATH, in your shell's profile." ;;
        esac
    fi
    command="'$(say "$command" | sed "s/'/'\\\\''/g")'"
}

next_step() {
    if [ "$(uname -s)" = Linux ] && ! has bwrap; then
        say "bubblewrap is missing, so each of the agent's commands will need your approval. Install the package bubblewrap."
    fi
    if "$venv/bin/symbiote" status >/dev/null 2>&1; then
        say "The old version is still running. Next: $command restart"
    elif [ -f "${SYMBIOTE_HOME:-$HOME/.symbiote}/symbiote.json" ]; then
        say "Your settings are kept. Next: $command start"
    elif [ "$init" ] && [ -t 1 ] && (: </dev/tty) 2>/dev/null; then
        "$venv/bin/symbiote" init </dev/tty
    else
        say "Next: $command init"
    fi
}

main() {
    read_arguments "$@"
    prefix=${XDG_DATA_HOME:-$HOME/.local/share}/symbiote bin=$HOME/.local/bin
    venv=$prefix/venv
    find_tools
    mkdir -p "$prefix"
    chmod 700 "$prefix" # A URL may hold a password.
    fetch
    choose_extras
    say "Installing Symbiote${extras:+ with $extras} in $prefix"
    install_package || fail "The install failed, for the reason above. It is safe to run this again."
    cp "$clone/constraints.txt" "$venv/constraints.txt"
    printf '%s\n' "$source" "$ref" >"$prefix/origin"
    say "$extras" >"$prefix/extras"
    "$venv/bin/symbiote" --version
    link_command
    next_step
}

# Last, so that a download cut short runs nothing. In a pipe, standard input is this script, which no child may read.
main "$@" </dev/null
