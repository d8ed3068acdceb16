#!/bin/sh
# Python, Node and Go from conda-forge. Runs on the host, with the host's micromamba.
set -eu

prefix=/opt/languages

# micromamba records every environment in its user's home, so it gets a home of its own.
for settings in .condarc .mambarc .netrc; do
	[ ! -e "$HOME/$settings" ] || ln -s "$HOME/$settings" "$SCRATCH"
done
export HOME="$SCRATCH" MAMBA_ROOT_PREFIX="$SCRATCH/mamba"
micromamba create --yes --no-pyc --always-copy --prefix "$ROOT$prefix" --relocate-prefix $prefix \
	--override-channels --channel conda-forge python=3.12 pip nodejs=22 'go>=1.26' '_go_select=*=cgo'

cd "$ROOT$prefix"
# The libraries bring programs (openssl, tput, ld) that would hide Debian's.
find bin -mindepth 1 ! -name 'python*' ! -name 'pip*' ! -name 'pydoc*' \
	! -name node ! -name npm ! -name npx ! -name corepack ! -name go ! -name gofmt -delete
rm -rf conda-meta compiler_compat etc/conda ./*-conda-linux-gnu man share/doc share/info share/man \
	go/api go/test lib/node_modules/npm/docs lib/node_modules/npm/man
find lib -maxdepth 1 -name '*.a' -delete

# One trust store for the whole box.
ln -sf /etc/ssl/certs/ca-certificates.crt ssl/cacert.pem

# This Go was built to call conda-forge's compilers.
printf '\nCC=gcc\nCXX=g++\n' >>go/go.env

# It also keeps cgo on when it cross-compiles, where upstream's turns it off, and gcc then fails.
arch=$(basename go/pkg/tool/linux_* | cut -d_ -f2)
rm bin/go
cat >bin/go <<END
#!/bin/sh
[ "\${GOOS:-linux}/\${GOARCH:-$arch}" = linux/$arch ] || export CGO_ENABLED="\${CGO_ENABLED:-0}"
exec $prefix/go/bin/go "\$@"
END
chmod 755 bin/go

# Otherwise every box would compile the standard library again.
echo "Compiling Python's standard library"
find lib -name __pycache__ -prune -exec rm -r {} +
chroot "$ROOT" $prefix/bin/python -m compileall -q -j 0 -x '/(tests?|idlelib|lib2to3|turtledemo)/' $prefix/lib/python3.12
