# Runs in a sandbox with no network, and does there what the host must not do in a creature's git.
# Usage: checkout.sh FOLDER STEP [ARGUMENT...]. A step reads /tmp/given, and writes to $ANSWER.
set -euo pipefail
folder=$1
export GIT_NO_REPLACE_OBJECTS=1 GIT_LITERAL_PATHSPECS=1

git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c gc.auto=0 "$@"; }

# Goes on in an empty git directory that borrows the creature's objects. Its filters, replacements
# and index then cannot make the operator see anything but the files.
borrow_objects() {
    local own format
    own=$(git rev-parse --path-format=absolute --git-common-dir)
    format=$(git rev-parse --show-object-format)
    GIT_DIR=$(mktemp -d)
    export GIT_DIR GIT_WORK_TREE=$PWD
    git init --quiet --template= --object-format="$format"
    mkdir -p "$GIT_DIR/info"
    echo "$own/objects" >"$GIT_DIR/objects/info/alternates"
    { cat "$own/info/exclude" 2>/dev/null || true; printf '\n/.home/\n'; } >"$GIT_DIR/info/exclude"
    echo '* !diff' >"$GIT_DIR/info/attributes"
    [ ! -f "$own/shallow" ] || cp "$own/shallow" "$GIT_DIR/shallow"
}

list() {
    cd "$folder" 2>/dev/null && [ -e .git ] || return 0
    echo "$(git symbolic-ref --quiet HEAD || echo detached) on"
    if head=$(git rev-parse --quiet --verify 'HEAD^{commit}'); then echo "$head HEAD"; fi
    git for-each-ref --format='%(objectname) %(refname)' refs/heads refs/remotes/origin refs/tags
}

prepare() {
    local url=$1 format=$2
    mkdir -p "$folder" && cd "$folder"
    [ -e .git ] || git init --quiet --template= --initial-branch=main --object-format="$format"
    rm -f .git/torpor.bundle
    mkdir -p .git/info
    grep -qsx /.home/ .git/info/exclude || printf '\n/.home/\n' >>.git/info/exclude
    git remote get-url origin >/dev/null 2>&1 || git remote add origin "$url"
}

receive() {
    local default=$1
    cd "$folder"
    trap 'rm -f .git/torpor.bundle' EXIT
    if [ -s /tmp/given/shallow ]; then
        touch .git/shallow
        sort -u -o .git/shallow .git/shallow /tmp/given/shallow
    fi
    [ ! -f .git/torpor.bundle ] || git bundle unbundle .git/torpor.bundle >/dev/null
    git update-ref --no-deref --stdin </tmp/given/deletions
    git update-ref --no-deref --stdin </tmp/given/updates
    case $default in refs/remotes/*) git symbolic-ref refs/remotes/origin/HEAD "$default" ;; esac
}

# Makes the first branch of a repository that has none. It writes over no file that is there.
start() {
    local ref=$1 branch=${1#refs/remotes/origin/}
    cd "$folder"
    [ ! -e .git/index ] || return 0
    if [ "$branch" = "$ref" ]; then
        git update-ref --no-deref HEAD "$ref^{commit}"
    else
        git branch --quiet --track "$branch" "$ref"
        git symbolic-ref HEAD "refs/heads/$branch"
    fi
    git read-tree HEAD
    git ls-files -z --deleted | git checkout-index -z --stdin --index --quiet || true
    git update-index -q --refresh || true
}

bundle() {
    cd "$folder"
    borrow_objects
    cat /tmp/given/header
    {
        cat /tmp/given/wanted
        git cat-file --batch-check='^%(objectname)' </tmp/given/present | grep '^^' || true
    } | git pack-objects --revs --thin --delta-base-offset --stdout --quiet
}

uncommitted() {
    local head=$1
    shift
    cd "$folder"
    borrow_objects
    head=${head:-$(git mktree </dev/null)}
    git read-tree "$head"
    git add --intent-to-add --ignore-removal --ignore-errors . 2>/dev/null || true
    git diff "$@" "$head"
}

"${@:2}" | head -c "$MOST_BYTES" >"$ANSWER"
