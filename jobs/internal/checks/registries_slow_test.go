//go:build slow

package checks

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/sandbox/egress"
)

// publish serves a folder over TLS once a script has made packages in it, and pointed the server's package manager at
// $URL. The folder is the server's home too.
func publish(t *testing.T, content files, script string) egress.Config {
	dir := writeFiles(t, content)
	registry := httptest.NewTLSServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(registry.Close)
	env := []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "COMPOSER_ALLOW_SUPERUSER=1"}
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir = dir
	command.Env = append([]string{"URL=" + registry.URL}, env...)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	roots := x509.NewCertPool()
	roots.AddCert(registry.Certificate())
	return egress.Config{Registries: known.Registries, OpenAddresses: []string{registry.Listener.Addr().String()}, RootCAs: roots, Environ: env}
}

func TestBundlerDownloadsFromTheServersMirror(t *testing.T) {
	t.Parallel()
	network := publish(t, files{
		"lib/calc.rb":  rubyCode,
		"calc.gemspec": "Gem::Specification.new('calc', '1') { |s| s.summary = 'Sums'; s.authors = ['Errand']; s.files = ['lib/calc.rb'] }\n",
	}, `mkdir gems; gem build calc.gemspec -o gems/calc-1.gem; gem generate_index
		bundle config set --global "mirror.$(ruby -e 'print Gem.default_sources.first')" "$URL"`)
	p := newProjectWith(t, network, files{
		"Gemfile": "source Gem.default_sources.first\ngem 'calc'\n",
		"test/calc_test.rb": "$:.concat(Dir['/usr/share/rubygems-integration/all/gems/minitest-*/lib'])\nrequire 'minitest/autorun'\nrequire 'calc'\n" +
			"describe Calc do\n  it('adds') { assert_equal(3, Calc.add(1, 2)) }\n  it('doubles') { assert_equal(10, Calc.double(5)) }\nend\n",
	})
	p.expectResults("adds", "doubles")
	assert.Contains(t, p.log.text.String(), "Installing calc 1")
}

func TestComposerDownloadsFromTheServersRegistry(t *testing.T) {
	t.Parallel()
	network := publish(t, files{"calc/calc.php": "<?php\nfunction twice($n) { return $n + 2; }\n"}, `tar cf calc.tar calc
		printf '{"packages": {"a/calc": {"1.0": {"name": "a/calc", "version": "1.0", "autoload": {"files": ["calc.php"]},
			"dist": {"type": "tar", "url": "%s/calc.tar"}}}}}' "$URL" >packages.json
		composer config --global repositories.packagist composer "$URL"`)
	p := newProjectWith(t, network, files{"composer.json": `{"require": {"a/calc": "1.0"}}`, "tests/CalcTest.php": `<?php
class CalcTest extends PHPUnit\Framework\TestCase {
    function testTwo() { $this->assertSame(4, twice(2)); }
    function testDoubles() { $this->assertSame(10, twice(5)); }
}
`})
	p.expectResults("testTwo", "testDoubles")
	assert.Contains(t, p.log.text.String(), "Installing a/calc")
}
