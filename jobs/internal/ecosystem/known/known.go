// Package known lists the ecosystems, and joins their tables for the packages that need one over all languages.
//
// The tables are made once and shared, so nobody may change them. Each is described at the field of
// [ecosystem.Ecosystem] that has its name. The tests here are the conformance suite, which every ecosystem must pass.
package known

import (
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/bicep"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/c"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/dotnet"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/golang"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/jvm"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/node"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/other"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/php"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/python"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/ruby"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/rust"
)

// Ecosystems are all that Errand knows. Their order is that of the detected commands.
var Ecosystems = []*ecosystem.Ecosystem{
	golang.Ecosystem,
	node.Ecosystem,
	python.Ecosystem,
	rust.Ecosystem,
	bicep.Ecosystem,
	jvm.Ecosystem,
	dotnet.Ecosystem,
	ruby.Ecosystem,
	php.Ecosystem,
	c.Ecosystem,
	other.Ecosystem,
}
