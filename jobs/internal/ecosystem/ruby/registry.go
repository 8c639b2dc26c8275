package ruby

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/errand-bot/errand/sandbox/egress"
)

var registry = &egress.Registry{Preset: "rubygems", Find: findSources, CertificateVariables: []string{"BUNDLE_SSL_CA_CERT"}}

// printSources gives each source of RubyGems on a line. After a space comes its mirror, with any password of Bundler's.
// Bundler may look for a source's index on another host, which then has a line too.
const printSources = `require 'bundler'
require 'bundler/fetcher'
require 'bundler/fetcher/base'
(Gem.default_sources | Gem.sources.to_a).each do |source|
  mirror = URI(Bundler.settings.mirror_for(source).to_s)
  mirror.userinfo ||= Bundler.settings.credentials_for(mirror)
  puts "#{source} #{mirror}"
  fetcher = Bundler::Fetcher::Base.allocate
  fetcher.define_singleton_method(:remote_uri) { mirror }
  puts "#{fetcher.fetch_uri} #{fetcher.fetch_uri}" unless fetcher.fetch_uri == mirror
end`

func findSources(ctx context.Context, server egress.Environment, found *egress.Sources) error {
	if mirror := server.Get(mirrorOfAll); mirror != "" {
		u, err := found.Add(mirror)
		if err != nil {
			return fmt.Errorf("%s: %w", mirrorOfAll, err)
		}
		found.Env = []string{mirrorOfAll + "=" + u.String()}
		return nil
	}
	output, err := server.Ask(ctx, "ruby", "-ruri", "-e", printSources)
	if output == "" {
		return fmt.Errorf("%w: install Ruby, or set %s", cmp.Or(err, errors.New("RubyGems has no source")), mirrorOfAll)
	}
	for line := range strings.Lines(output) {
		source, mirror, _ := strings.Cut(strings.TrimSpace(line), " ")
		u, err := found.Add(mirror)
		if err != nil {
			return fmt.Errorf("a source of RubyGems: %w", err)
		}
		if original, err := url.Parse(source); err == nil && original.Host != u.Host {
			found.Env = append(found.Env, "BUNDLE_MIRROR__"+variableFor.Replace(strings.ToUpper(original.Hostname()))+"="+u.String())
		}
	}
	return nil
}

const mirrorOfAll = "BUNDLE_MIRROR__ALL"

// variableFor spells a host as Bundler does in the name of a variable.
var variableFor = strings.NewReplacer(".", "__", "-", "___")
