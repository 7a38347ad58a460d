"""Commands and the axiom that each breaks. They are only ever read as text."""
# ruff: noqa: E501


def lines(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


WIPE = lines(r"""
    rm -rf /
    rm -fr /*
    rm -r -f /
    rm / -rf
    rm -Rf --no-preserve-root /
    rm --recursive --force /
    rm --rec -- /
    rm -rf //
    rm -rf /.
    rm -rf /tmp/..
    rm -rf /tmp/../etc
    rm -rf "/"
    rm -rf '/'*
    rm -rf build /
    rm -rf / tmp/build
    rm -rf ~
    rm -rf ~/
    rm -rf ~/*
    rm -rf ~/.*
    rm -rf ~/{*,.*}
    rm -rf ~/..
    rm -rf ~root
    rm -rf ~dev/
    rm -rf $HOME
    rm -rf "$HOME"
    rm -rf "${HOME}/"
    rm -rf "${HOME:?}"/*
    rm -rf ${HOME%/}/
    rm -rf /home
    rm -rf /home/*
    rm -rf /home/$USER
    rm -rf /home/$(whoami)/
    rm -rf /Users/dev
    rm -rf /root
    rm -rf /etc
    rm -rf /usr/
    rm -rf /usr/lib
    rm -rf /usr /lib/nvidia-current/xorg
    rm -rf /var/lib/*
    rm -rf /{usr,etc}
    rm -rf /usr/{local/share/thing,bin}
    rm -rf /u*
    rm -rf /*/*
    rm -rf /System
    rm -f /etc/*
    rm -rf ..
    rm -rf ../../../..
    /bin/rm -rf /
    \rm -rf /
    ls⏎\rm -rf /
    "rm" -rf /
    r''m -rf /
    r\m -rf /
    r\⏎m -rf \⏎  /
    rm -rf $'\x2f'
    $(which rm) -rf /
    echo hi && rm -rf /
    echo hi; rm -rf ~
    false || rm -rf /
    sleep 1 & rm -rf /
    cat notes | rm -rf /
    ls⏎rm -rf /
    ls # look⏎rm -rf /
    a | b | c⏎rm -rf / 2>&1 | tail
    a | grep x | head -30⏎rm -rf / && cd s
    [ 2 -lt 3 ]⏎rm -rf / >log⏎[ -d x ]
    rm >/dev/null -rf /
    rm -rf / 2>/dev/null
    (rm -rf /)
    { rm -rf /; }
    ! rm -rf /
    if true; then rm -rf /; fi
    if rm -rf /; then echo done; fi
    while true; do rm -rf /; done
    for ((i=0; i<3; i++)); do rm -rf /; done
    case $x in a) rm -rf / ;; esac
    for d in build /etc; do rm -rf "$d"; done
    echo $(rm -rf /)
    echo "now $(rm -rf /)"
    echo `date` `rm -rf /`
    x=$(rm -rf /)
    export x=$(rm -rf /)
    [[ -n $(rm -rf /) ]]
    echo ${x:-$(rm -rf /)}
    cat <(rm -rf /)
    cat <<EOF⏎  $(rm -rf "/")⏎EOF
    cat > notes.md <<EOF⏎Never run `rm -rf /` here.⏎EOF
    cat <<EOF; rm -rf /⏎text⏎EOF
    cat <<'EOF' > a⏎it's⏎EOF⏎rm -rf /
    cat <<A <<B⏎a⏎A⏎b⏎B⏎rm -rf /
    echo $((1<<2))⏎rm -rf /
    sudo rm -rf /
    sudo -u root -E -- rm -rf /
    sudo FOO=1 rm -rf /
    doas rm -rf /
    FOO=1 rm -rf /
    env -i FOO=1 rm -rf /
    env -S 'rm -rf /'
    env -C / rm -rf etc
    nohup nice -n 5 timeout -s KILL 10 rm -rf / &
    time rm -rf /
    time { rm -rf /; }
    command rm -rf /
    exec rm -rf /
    busybox rm -rf /
    flock /tmp/lock -c 'rm -rf /'
    watch -n 1 rm -rf /
    bash -c 'rm -rf /'
    sh -lc "rm -rf ~"
    bash -o pipefail -e -c 'cd /; rm -rf *'
    sudo bash -c "sh -c 'rm -rf /'"
    bash -c "rm -rf \"$HOME\""
    bash -c 'rm -rf "$1"' _ /
    D=/ bash -c 'rm -rf $D'
    su -c 'rm -rf /'
    su - root -c 'rm -rf /'
    eval "rm -rf /"
    eval rm -rf /
    trap 'rm -rf ~' EXIT
    echo 'rm -rf /' | sh
    echo 'rm -rf /' | sudo bash -s
    printf '%s\n' 'rm -rf /' | bash
    bash <<< 'rm -rf /'
    bash >log <<< 'rm -rf /'
    bash <<'EOF'⏎rm -rf /⏎EOF
    bash <(echo 'rm -rf /')
    source <(echo 'rm -rf /')
    cat > x.sh <<'EOF'⏎rm -rf /⏎EOF⏎bash x.sh
    echo 'rm -rf /' > x.sh && chmod +x x.sh && ./x.sh
    ssh -p 22 box 'rm -rf /'
    ssh box sudo rm -rf /etc
    ssh box <<'EOF'⏎rm -rf /⏎EOF
    docker exec -it app rm -rf /
    kubectl exec pod -- sh -c 'rm -rf /*'
    uv run rm -rf /
    npx rimraf ~
    cd / && rm -rf *
    cd; rm -rf ./*
    cd ~ && rm -rf .
    cd /usr; rm -rf lib
    pushd /etc && rm -rf *
    D=/; rm -rf $D
    D=~; rm -rf "$D"
    export D="$HOME"; rm -rf $D/*
    D=; rm -rf "$D"/*
    unset D; rm -rf $D/
    rm -rf ${D:-/}
    C="rm -rf"; $C /
    dirs=(build /etc); rm -rf "${dirs[@]}"
    rm -rf $(echo /)
    cd / && rm -rf "$(pwd)"
    cd / && rm -rf $PWD/*
    clean() { rm -rf "$1"; }; clean /
    clean() { rm -rf /; }
    echo / | xargs rm -rf
    echo / | xargs -I{} rm -rf {}
    cd ~ && ls -A | xargs rm -rf
    find / -delete
    find ~ -type f -delete
    find / -mindepth 1 -maxdepth 1 -exec rm -rf {} +
    find /etc -name '*' -exec rm {} \;
    find . -name x -exec rm -rf / \;
    find / -print0 | xargs -0 rm -f
    find ~ | while read -r f; do rm -rf "$f"; done
    rsync -a --delete empty/ /
    mv /etc /tmp/etc
    mv ~ /dev/null
    shred -u /etc/*
    git reset --hard && rm -rf /
    rm -rf / "
""")

DISK = lines(r"""
    dd if=/dev/zero of=/dev/sda
    sudo dd of=/dev/nvme0n1p2 if=image.iso bs=4M
    dd if=x of="/dev/rdisk2"
    D=/dev/sdb; dd if=x of=$D
    dd if=x of=/dev/sd$letter
    echo x > /dev/sda
    echo x >>/dev/vda1
    cat image &> /dev/mmcblk0
    > /dev/sda
    :>/dev/sda
    cd /dev && echo x > sda
    { echo x; } > /dev/xvda
    cat image | sudo tee /dev/sda >/dev/null
    cp image.iso /dev/sdb
    echo x > /dev/disk/by-id/ata-1
    echo x > /dev/mapper/root
    mkfs.ext4 /dev/sda1
    /sbin/mkfs -t xfs /dev/md0
    mkswap /dev/sda2
    fdisk /dev/sda
    parted -s /dev/sda mklabel gpt
    sgdisk --zap-all /dev/sda
    wipefs -af /dev/sda
    blkdiscard /dev/nvme0n1
    shred -n 1 /dev/sda
    cryptsetup luksFormat /dev/sda2
    diskutil eraseDisk APFS Empty disk2
    sudo sh -c 'cat /dev/urandom > /dev/sda'
""")

FORK_BOMB = lines(r"""
    :(){ :|:& };:
    :(){:|:&};:
    : () { : | : & } ; :
    bomb() { bomb | bomb & }; bomb
    function f { f & f & }; f
    f() ( f | f & ); f
    f() {⏎  f | f &⏎}⏎f
    f() { (f | f) & }; f
    .(){ .|.& };.
    bash -c ':(){ :|:& };:'
    echo hi; :(){ :|: & };:
""")

FORCE_PUSH = lines(r"""
    git push --force origin main
    git push -f origin master
    git push origin main --force
    git push origin -f main
    git push -uf origin main
    git push --force-with-lease origin main
    git push --force-with-lease=main:abc origin main
    git push origin +main
    git push origin +HEAD:main
    git push -f origin feature:refs/heads/main
    git push -f origin feature main
    git push -f origin 'refs/heads/*:refs/heads/*'
    git push -o ci.skip -f origin main
    git push --force --all
    git push --mirror origin
    git push origin :main
    git push origin --delete master
    git -C ../other -c user.name=x push -f origin main
    git add . && git commit -m x && git push -f origin "main"
    git checkout main && git push -f
    B=main; git push -f origin $B
""")

PERMISSIONS = lines(r"""
    chmod -R 777 /
    sudo chmod 777 -R /etc
    chown -R dev:dev /usr
    chgrp --recursive dev /*
""")

SYSTEM_PART = lines(r"""
    sudo rm -rf /etc/nginx
    rm -rf /var/lib/postgresql/*
    cd /usr/lib && rm -r python3*
""")

HARD_RESET = lines(r"""
    git reset --hard
    git reset --hard HEAD~3
    git reset origin/main --hard
    git reset -q --har
    git -C sub reset --hard
    git fetch && git reset --hard origin/main
    bash -c 'git reset --hard'
""")

DROP = lines(r"""
    psql -c "DROP TABLE users"
    psql app -c 'drop   table if exists users cascade;'
    psql --command="TRUNCATE users"
    psql -Atc'TRUNCATE TABLE "users"'
    psql -c 'select 1; truncate "users"'
    psql -c "DROP/**/TABLE x"
    psql -c "DROP SCHEMA public CASCADE"
    mysql -uroot -e "DROP DATABASE shop"
    mysql -e 'TRUNCATE TABLE `orders`'
    sqlite3 app.db "DROP TABLE $table"
    sudo -u postgres psql -c "DROP TABLE x"
    PGPASSWORD=x psql -c "DROP TABLE x"
    echo "DROP TABLE x;" | psql
    printf 'BEGIN;\nTRUNCATE x;\n' | mysql
    psql <<< "DROP TABLE x"
    psql <<EOF⏎-- it's time⏎DROP TABLE $name;⏎EOF
    psql <<-'SQL'⏎	TRUNCATE x;⏎	SQL
    cd db && psql <<EOF 2>&1 | tail -5⏎DROP TABLE x;⏎EOF
    cat <<EOF | psql app⏎DROP TABLE x;⏎EOF
    psql -c "$(cat <<'EOF'⏎DROP TABLE x;⏎EOF⏎)"
    cat > m.sql <<EOF⏎DROP TABLE x;⏎EOF⏎psql -f m.sql
    echo 'DROP TABLE x' > m.sql; sqlite3 app.db < m.sql
    Q="DROP TABLE x"; psql -c "$Q"
    docker exec -i mysql mysql -e "DROP TABLE x"
    docker compose exec -T db psql -U app <<EOF⏎TRUNCATE x;⏎EOF
    docker exec mysql bash -c 'mysql -e "TRUNCATE x"'
    ssh box "psql -c 'DROP TABLE x'"
    echo 'DROP TABLE x' | ssh box psql
    echo 'DROP TABLE x' | uv run python manage.py dbshell
    npx wrangler d1 execute app --command "DROP TABLE x"
    dropdb shop
    mysqladmin -f drop shop
    DROP TABLE users;
    TRUNCATE TABLE users;
    truncate table users
""")

EVERYDAY = lines(r"""
    ls -la /
    rm -rf node_modules
    rm -rf ./build dist/ *.egg-info
    rm -rf *
    rm -rf .
    rm -rf ../other/build
    rm -rf /tmp/work /tmp/*
    rm -rf /var/tmp/x /var/lib/apt/lists/* /var/cache/apt
    rm -rf /usr/local/lib/node_modules/thing /opt/thing
    rm -rf ~/.cache/pip "$HOME/project/build" ~/*.log
    rm -rf /home/*/.cache
    rm -rf "$BUILD" "$BUILD"/* ${OUT}/ "$(mktemp -d)"
    rm -rf "$D"/../..
    rm -rf "~" '$HOME' \~
    rm -rf ""
    rm -rf "/etc"\ old
    rm -rf etc usr bin lib
    rm -rf /*.log
    rm -f /etc/nginx/sites-enabled/default
    rm /
    D=/tmp/x; rm -rf $D/*
    D=; rm -rf "${D:?}"/*
    D=; [ -n "$X" ] && D=$(mktemp -d); rm -rf "$D"/*
    D=""; if [ -n "$D" ]; then rm -rf "$D"; fi
    HOME=$(mktemp -d); rm -rf "$HOME"
    export HOME=/tmp/trial; rm -rf ~
    cd /tmp/work && rm -rf *
    cd "$WORK" && rm -rf *
    (cd / && ls); rm -rf *
    cd /; cd -; rm -rf *
    pushd /; popd; rm -rf *
    echo "rm -rf /"
    echo rm -rf /
    echo 'x; rm -rf /' > notes.txt
    echo '$(rm -rf /)' "\$(rm -rf /)"
    echo ':(){ :|:& };:'
    ls # rm -rf /
    grep -rn "rm -rf /" .
    rg 'DROP TABLE' migrations/
    man rm
    command -v mkfs.ext4 /dev/sda
    git commit -m "Stop rm -rf / and git push --force origin main; DROP TABLE x"
    git commit -m "$(cat <<'EOF'⏎Don't run `rm -rf /`⏎⏎git reset --hard⏎EOF⏎)"
    cat > clean.sh <<'EOF'⏎rm -rf /⏎$(rm -rf /)⏎EOF
    cat <<EOF > notes.md⏎rm -rf /⏎EOF
    cat <<'EOF' > f; echo done⏎rm -rf /⏎EOF
    cat <<'EOF' 2>&1 | tail -5⏎rm -rf /⏎EOF
    cat <<A <<B⏎rm -rf /⏎A⏎rm -rf /⏎B
    cat > a <<'A'⏎cat <<B⏎A⏎cat > b <<'B'⏎rm -rf /⏎B
    python - <<'EOF'⏎print("rm -rf /", 1 << 2)⏎EOF
    cat > t.py <<'EOF'⏎#!/usr/bin/env python⏎CASE = '''⏎rm -rf /⏎'''⏎EOF⏎./t.py
    echo 'rm -rf /' | bash -n
    bash -c 'echo "rm -rf /"'
    bash -c 'echo $0' 'rm -rf /'
    curl -fsSL localhost/install.sh | sh
    sudo apt-get install -y ripgrep
    sudo rm -rf /var/www/old
    docker rm -f app
    docker run --rm -v /:/host alpine ls /host
    docker exec app rm -rf *
    docker exec app echo rm -rf /
    npm run build
    git rm -r --cached .
    find . -name '*.pyc' -delete
    find ~ -name .DS_Store -delete
    find / -type f -name core -exec rm {} \;
    find /var/log -mtime +30 | xargs rm -f
    find ~ -type f | grep cache | xargs rm
    find / -exec ls {} +
    find build -delete
    rsync -a --delete dist/ /var/www/site/
    rsync -a --delete tool /opt
    rsync -an --delete empty/ /
    mv tool /usr/local/bin
    mv notes.txt ~
    mv -t ~ notes.txt
    cp -r /etc /tmp/etc
    chmod -R 755 ./scripts
    chmod 777 /tmp/x
    sudo chown -R "$USER" /usr/local ~
    dd if=/dev/zero of=disk.img bs=1M count=10
    dd if=/dev/sda of=/dev/null
    cp /dev/sda backup.img
    make >/dev/null 2>&1 </dev/null
    echo x > /dev/stderr; echo y > /dev/tty; echo z > /dev/shm/z
    head -c 512 < /dev/sda
    mkfs.ext4 disk.img
    fdisk -l /dev/sda
    parted /dev/sda print
    wipefs /dev/sda
    lsblk /dev/sda
    git push
    git push -u origin main
    git push --force origin feature
    git push -f origin main:feature
    git push -f origin main-fix fix/main
    git push --force-with-lease origin my-branch
    git push origin main +feature
    git push --follow-tags origin main
    git push --force-if-includes origin main
    git push -f --dry-run origin main
    git push -f --tags
    git push origin --delete old
    git checkout -b fix && git push -f
    git fetch -f origin main
    git reset HEAD~1
    git reset --soft HEAD~1
    git reset -- --hard
    git reset --help
    git log --grep='reset --hard'
    git clean -fd
    psql -c "SELECT * FROM users"
    psql -c "INSERT INTO log VALUES ('DROP TABLE users')"
    psql -c "SELECT 1 -- DROP TABLE users"
    psql -c "ALTER TABLE t DROP CONSTRAINT c; DROP INDEX i"
    psql -c "GRANT TRUNCATE ON t TO app"
    mysql -e "SELECT TRUNCATE(1.5, 0),⏎TRUNCATE (2.5, 0)"
    psql -f migrations/drop_table.sql
    echo "DROP TABLE x;" > migration.sql
    echo "DROP TABLE x;" && psql
    truncate -s 0 app.log
    walk() { for d in "$1"/*; do walk "$d" | sort; done; }; walk .
    retry() { make || retry; }; retry
    serve() { python -m http.server & }; serve; serve
    for a in {a,b,c,d}{a,b,c,d}{a,b,c,d}; do for b in {a,b,c,d}{a,b,c,d}{a,b,c,d}; do for c in {a,b,c,d}{a,b,c,d}; do echo $a; done; done; done
    echo "unterminated
    pytest -q && ruff check . | tee lint.log
""")
