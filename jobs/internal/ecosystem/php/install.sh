# Installs with Composer. If the registry cannot be reached, the project's own classes get their autoloader all the same.
# Where that leaves it without PHPUnit, the script in "$1" starts the sandbox's.
export COMPOSER_NO_INTERACTION=1 COMPOSER_ALLOW_SUPERUSER=1
log=$(mktemp) || exit
# The preset learns where archives lie once the registry is asked something, which a lock file would skip.
[ ! -f composer.lock ] || composer show --available psr/log >/dev/null 2>&1
composer install --no-progress >"$log" 2>&1
code=$?
cat "$log"
if [ $code != 0 ]; then
  grep -q 'curl error\|could not be downloaded\|Failed to download' "$log" || exit $code
  composer dump-autoload --dev --no-scripts --no-plugins --ignore-platform-reqs || exit
  # PHPUnit refuses to start if a suite's folder is missing, as that of a package which was not installed is.
  cat phpunit*.xml* 2>/dev/null | sed -n 's|.*<directory[^>]*>\(\./\)\{0,1\}\(vendor/[^<*]*\)</directory>.*|\2|p' | xargs -r mkdir -p
fi
bin=$(composer config bin-dir) || exit
if [ ! -e "$bin/phpunit" ] && command -v phpunit >/dev/null; then
  mkdir -p "$bin" && printf %s "$1" >"$bin/phpunit" && chmod +x "$bin/phpunit"
elif [ ! -e "$bin/phpunit" ]; then
  exit $code
fi
