#!/bin/sh
# Makes DIR/source from a release of Salt on PyPI, and from that DIR/salt: what
# Salt's packages put in /opt/saltstack/salt. PYTHON is a package of conda-forge,
# or the root of a Debian system that has python3 and python3-pip-whl.
set -eu
dir=$1 version=$2 sha256=$3 python=$4
home=/opt/saltstack/salt tree=$dir/salt
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PYTHONDONTWRITEBYTECODE=1 PYTHONNOUSERSITE=1
unset PYTHONPATH PYTHONHOME
umask 022

mkdir -p "$tree/bin" "$tree/lib"
if [ -d "$python" ]; then
	name=$(readlink "$python/usr/bin/python3")
	cp "$python/usr/bin/$name" "$tree/bin/"
	cp -a "$python/usr/lib/$name" "$tree/lib/"
	rm "$tree/lib/$name/sitecustomize.py" "$tree/lib/$name/EXTERNALLY-MANAGED"
	# Debian's Python looks for dist-packages.
	ln -s site-packages "$tree/lib/$name/dist-packages"
	"$tree/bin/$name" -m zipfile -e "$python"/usr/share/python-wheels/pip-*.whl "$tree/lib/$name/site-packages"
else
	micromamba create --quiet --yes --always-copy --prefix "$dir/conda" --relocate-prefix $home \
		--override-channels --channel conda-forge "$python" pip
	name=$(basename "$(realpath "$dir/conda/bin/python3")")
	strip -o "$tree/bin/$name" "$dir/conda/bin/$name"
	mv "$dir/conda/lib/$name" "$tree/lib/"
	for library in bz2 crypto expat ffi gcc_s lzma mpdec ncursesw readline sqlite3 ssl tinfo tinfow uuid z zstd; do
		mv "$dir/conda/lib/lib$library".so* "$tree/lib/"
	done
	rm -r "$dir/conda"
fi
ln -s "$name" "$tree/bin/python3"
site=$tree/lib/$name/site-packages
pip() { "$tree/bin/python3" -m pip --quiet "$@"; }

echo "salt==$version --hash=sha256:$sha256" >"$dir/salt.txt"
pip download --no-deps --no-binary salt --dest "$dir" --requirement "$dir/salt.txt"
mkdir "$dir/source"
tar -xzf "$dir/salt-$version.tar.gz" -C "$dir/source" --strip-components=1 --no-same-owner --exclude="salt-$version/tests"

# The versions that the release locks for its own packages, less what needs a
# compiler and what only other clouds, gitfs and unrelated commands use.
grep -vE '^(apache-libcloud|contextvars|gitdb|gitpython|immutables|markdown-it-py|pygments|rich|smmap|timelib|virtualenv)==' \
	"$dir/source/requirements/static/pkg/py${name#python}/linux.lock" |
	sed 's/^certifi==.*/certifi==2026.10.19.post1/' >"$dir/locked.txt" # Not every index has the locked one.
pip install --no-deps --no-compile --only-binary :all: --upgrade --target "$site" --requirement "$dir/locked.txt"
rm -rf "${site:?}/bin"
pip install --no-deps --no-compile --no-build-isolation --target "$site" "$dir/source"

# The official launchers are both shell and Python, so that the tree can be moved.
for command in "$site"/bin/*; do
	{
		cat <<END
#!/bin/sh
"true" ''''
"exec" "\$(dirname "\$(readlink -f "\$0")")/bin/$name" "\$0" "\$@"
'''
END
		sed -n '/^import /,$p' "$command"
	} >"$tree/${command##*/}"
	chmod 755 "$tree/${command##*/}"
done
cp "$dir"/source/pkg/common/onedir/_salt_onedir_extras.* "$site/"
# salt-pip asks for this, which the official packages' Python sets.
echo 'import sys, pathlib; sys.RELENV = pathlib.Path(sys.prefix)' >"$site/relenv.pth"

cd "$tree/lib/$name"
rm -rf site-packages/bin config-* ensurepip idlelib lib2to3 pydoc_data test tkinter turtledemo lib-dynload/_tkinter* lib-dynload/_test* \
	site-packages/Cryptodome/SelfTest site-packages/cheroot/test site-packages/cherrypy/test site-packages/tornado/test site-packages/zmq/tests
find . -name __pycache__ -prune -exec rm -r {} +
# salt-common compiles whatever is stale when it is installed. dpkg-deb leaves so old a date as it is.
find "$tree" -exec touch --no-dereference --date=2020-01-01 {} +
"$tree/bin/python3" -m compileall -qq -j0 -s "$tree" -p $home "$tree/lib" || true # Some files are templates.
"$tree/salt-call" --version
