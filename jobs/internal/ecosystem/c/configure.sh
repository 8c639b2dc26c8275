# Makes the configure script where the repository has none, and runs it.
set -e
if [ -f configure ]; then
  # A checkout has no order in time, and make would ask for the very autotools that wrote these.
  touch -c aclocal.m4
  git ls-files -z -- configure '*.h.in' '*Makefile.in' | xargs -0 touch -c configure
elif [ -f autogen.sh ]; then
  export NOCONFIGURE=1
  if [ -x autogen.sh ]; then ./autogen.sh; else sh ./autogen.sh; fi
else
  autoreconf --install
fi
if [ -x configure ]; then ./configure; else sh ./configure; fi
