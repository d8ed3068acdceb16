#!/bin/sh
# Debian 12 with the command-line and build tools. Runs on the host and fills the empty $ROOT.
set -eu

keyring=/usr/share/keyrings/debian-archive-keyring.gpg
if ! command -v mmdebstrap >/dev/null || [ ! -e $keyring ]; then
	echo "mmdebstrap or Debian's keys are missing: apt-get install mmdebstrap debian-archive-keyring"
	exit 1
fi

packages="ca-certificates curl git iproute2 jq less netbase openssh-client procps sudo tzdata unzip xz-utils
	build-essential pkg-config"

cat >"$SCRATCH/dpkg.cfg" <<END
force-unsafe-io
path-exclude=/usr/share/doc/*
path-include=/usr/share/doc/*/copyright
path-include=/usr/share/doc/apt/examples/sources.list
path-exclude=/usr/share/info/*
path-exclude=/usr/share/lintian/*
path-exclude=/usr/share/locale/*/LC_MESSAGES/*
path-exclude=/usr/share/man/*/*
END

{
	echo 'APT::Sandbox::User "root"; Acquire::Retries "3";'
	echo "Dir::Etc::netrc \"$HOST_SETTINGS/etc/apt/auth.conf\";"
	for file in "$HOST_SETTINGS"/etc/apt/apt.conf.d/*; do
		[ ! -e "$file" ] || cat "$file"
	done
	bundle=$HOST_SETTINGS/etc/ssl/certs/ca-certificates.crt
	[ ! -e "$bundle" ] || echo "Acquire::https::CaInfo \"$bundle\";"
} >"$SCRATCH/apt.conf"

# A host with no Debian mirror of its own, such as Ubuntu, gets mmdebstrap's default.
sources=$HOST_SETTINGS/etc/apt/sources.list
set -- bookworm "$ROOT"
[ ! -e "$sources" ] || set -- "$@" "$sources"

TMPDIR=$SCRATCH mmdebstrap --mode=root --variant=minbase --format=directory --verbose --keyring=$keyring \
	--include="$(echo "$packages" | xargs)" --aptopt="$SCRATCH/apt.conf" --dpkgopt="$SCRATCH/dpkg.cfg" "$@"

# Replace all that came from the host. apt's own example names Debian's public mirror.
cd "$ROOT"
rm -f etc/apt/apt.conf.d/99mmdebstrap etc/apt/sources.list etc/apt/sources.list.d/* etc/resolv.conf etc/hostname
sed -n 's/^\(deb .* main\).*/\1/p' usr/share/doc/apt/examples/sources.list >etc/apt/sources.list
[ -s etc/apt/sources.list ]
: >etc/resolv.conf
echo sandlot >etc/hostname
printf '127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n' >etc/hosts
find dev run tmp var/tmp var/cache/apt var/lib/apt/lists -xdev -mindepth 1 -delete
find var/log -type f -delete
rm -f var/cache/debconf/*-old var/lib/dpkg/*-old

# A box has no init system, so installing a package must not try to start its service.
printf '#!/bin/sh\nexit 101\n' >usr/sbin/policy-rc.d
chmod 755 usr/sbin/policy-rc.d
cat >etc/apt/apt.conf.d/50sandlot <<END
Acquire::Languages "none";
APT::Keep-Downloaded-Packages "false";
END
