#!/bin/sh
# Makes a small, made-up git repository in the folder given.
set -e
git init -q "${1:?usage: make-repository.sh DIR}"
cd "$1"

commit() {
    git add .
    GIT_AUTHOR_DATE="$1T10:00:00Z" git -c user.name=example -c user.email=example@example.com \
        -c commit.gpgsign=false commit -q -m "$2" -m "$3"
}

printf 'HOST = "localhost"\nPORT = 5432\nNAME = "shop"\nPOOL = 10\n' > db.py
commit 2026-01-05 "Connect to the database" "A made-up example."
printf 'HOST = "localhost"\nPORT = 5432\nNAME = "shop"\nPOOL = 200\n' > db.py
commit 2026-02-02 "Raise the pool to 200" "Fixes #12"
printf 'HOST = "localhost"\nPORT = 5432\nNAME = "shop"\nPOOL = 10\n' > db.py
commit 2026-02-03 'Revert "Raise the pool to 200"' "This reverts commit $(git rev-parse HEAD). Postgres allows 100."
mkdir shop
git mv db.py shop/database.py
commit 2026-02-10 "Move the database settings into the package" ""
echo 'WAIT_SECONDS = 5' >> shop/database.py
commit 2026-02-12 "Wait for a free connection instead of failing" "Fixes #12"
