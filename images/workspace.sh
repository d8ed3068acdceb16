#!/bin/sh
# pnpm and yarn, the user, and the settings that make installers work with no flag. Runs in the image.
set -eu

npm install --global --cache /tmp/npm --no-audit --no-fund --no-update-notifier pnpm@10 yarn@1

mkdir -p /work /.sandlot /opt/sandlot
# Subordinate ids would lie outside the range that a box has.
useradd --uid 1000 --user-group --create-home --shell /bin/bash -K SUB_UID_COUNT=0 -K SUB_GID_COUNT=0 user

# sudo keeps the environment, which holds the mirrors, the proxy and the CA settings.
cat >/etc/sudoers.d/sandlot <<END
Defaults !env_reset, always_set_home, !fqdn, !use_pty, secure_path="$PATH"
user ALL=(ALL:ALL) NOPASSWD: ALL
END
chmod 440 /etc/sudoers.d/sandlot

# Debian's profile overwrites PATH. A login shell keeps the caller's, unless su or login reset it.
sed -i '/^if .*id -u.*then$/,/^export PATH$/d' /etc/profile
cat >/etc/profile.d/00-path.sh <<END
case :\$PATH: in
*:/opt/languages/bin:*) ;;
*) export PATH=$PATH ;;
esac
END

git config --system safe.directory '*'

# /etc/pip.conf and /etc/npmrc are left for the host's mirrors.
mkdir -p /etc/xdg/pip
cat >/etc/xdg/pip/pip.conf <<END
[global]
break-system-packages = true
root-user-action = ignore
disable-pip-version-check = true
END
if [ -d /opt/languages ]; then
	mkdir -p /opt/languages/etc
	ln -s /etc/npmrc /opt/languages/etc/npmrc
fi

# What go install and pnpm add -g install lands on PATH. GOBIN would forbid cross-compiled installs.
install_into() {
	mkdir -p "$1/go" "$1/.config/pnpm" "$2"
	ln -s "$2" "$1/go/bin"
	echo "global-bin-dir=$2" >"$1/.config/pnpm/rc"
}
install_into /root /usr/local/bin
install_into /home/user /home/user/.local/bin
echo prefix=/home/user/.local >/home/user/.npmrc
chown -R user:user /home/user
