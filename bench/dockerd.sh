#!/bin/sh
# Runs Docker's daemon with all its state in the folder $1. It must be the first process of new
# mount, network, pid and cgroup namespaces, so that nothing here shows on the host.
set -eu
dir=$1
[ $$ = 1 ] || { echo "not in a pid namespace of its own" >&2 && exit 1; }

mount --make-rprivate /
mount -t proc proc /proc
mount --bind -o ro /proc/sys/kernel /proc/sys/kernel # dockerd would raise the host's key quota
mount -t tmpfs tmpfs /run                            # shims and plugins have fixed paths there

# Docker sets up its bridge through sysfs, which must show this namespace's devices.
mkdir /run/sys
mount -t sysfs sysfs /run/sys
mount --bind /run/sys/class/net /sys/class/net
mount --bind /run/sys/devices/virtual/net /sys/devices/virtual/net

# Mounted again, each hierarchy has our cgroup as its root.
hierarchies=$(grep -E '^[^ ]+ [^ ]+ cgroup2? ' /proc/self/mounts)
echo "$hierarchies" | while read -r _ point type options _; do
	umount "$point"
	mount -t "$type" -o "$(echo "$options" | sed 's/,release_agent=[^,]*//')" "$type" "$point"
done
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then # a cgroup with processes cannot cap its children
	mkdir /sys/fs/cgroup/daemon
	echo 0 >/sys/fs/cgroup/daemon/cgroup.procs
fi

busybox ip link set lo up

cat >"$dir/containerd.toml" <<END
version = 2
root = "$dir/containerd"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
END
containerd --config "$dir/containerd.toml" --log-level warn &

# Before Docker 23, the daemon writes a key to /etc/docker unless it is told another place.
case $(dockerd --version) in
*" version 1"* | *" version 20."*) echo "{\"deprecated-key-path\": \"$dir/key.json\"}" ;;
*) echo '{}' ;;
esac >"$dir/daemon.json"
dockerd --config-file "$dir/daemon.json" --data-root "$dir/data" --host "unix://$dir/socket" --log-level warn \
	--containerd /run/containerd/containerd.sock --exec-opt native.cgroupdriver=cgroupfs &
wait $!
