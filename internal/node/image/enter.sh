#!/bin/sh
# Runs one layer's script, as PID 1 of fresh mount, pid and UTS namespaces, in the build's folder.
# Usage: enter.sh host|image LOWERS SCRIPT. LOWERS is empty for the first layer.
set -eu
where=$1 lowers=$2 script=$3

umask 022
echo sandlot >/proc/sys/kernel/hostname
mkdir layer root overlay-work scratch
chmod -R u=rwX,go=rX host
export ROOT="$PWD/layer" SCRATCH="$PWD/scratch" HOST_SETTINGS="$PWD/host"

if [ -n "$lowers" ]; then
	ROOT=$PWD/root
	mkdir -p host/dev host/proc host/run host/tmp
	if ! mount -t overlay overlay root \
		-o "lowerdir=host:$lowers,upperdir=layer,workdir=overlay-work,index=off,metacopy=off,redirect_dir=off"; then
		echo "cannot mount overlayfs in $PWD: the image cache must be on a disk such as ext4, XFS or btrfs"
		exit 1
	fi
	mount -t proc proc root/proc
	mount -t tmpfs -o mode=1777 tmpfs root/tmp
	mount -t tmpfs -o mode=755 tmpfs root/run
	mount -t tmpfs -o mode=755 tmpfs root/dev
	for device in null zero full random urandom; do
		cp -a /dev/$device root/dev/
	done
	mkdir -m 1777 root/dev/shm
	ln -s /proc/self/fd root/dev/fd
	ln -s fd/0 root/dev/stdin
	ln -s fd/1 root/dev/stdout
	ln -s fd/2 root/dev/stderr
fi

# This shell stays PID 1, so that it holds the cache's lock until the script's last process is gone.
if [ "$where" = host ]; then
	sh -c "$script"
else
	env -i "$(command -v chroot)" root /bin/sh -c ". /.build-env; $script"
fi
exit 0
