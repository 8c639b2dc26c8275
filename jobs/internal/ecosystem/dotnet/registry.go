package dotnet

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

var registry = &egress.Registry{Preset: "nuget", Find: findSources}

// settingsFile is the user's own, under home.
const settingsFile = ".nuget/NuGet/NuGet.Config"

type settings struct {
	XMLName xml.Name `xml:"configuration"`
	Sources []feed   `xml:"packageSources>add"`
}

type feed struct {
	Key      string `xml:"key,attr"`
	Address  string `xml:"value,attr"`
	Insecure bool   `xml:"allowInsecureConnections,attr,omitempty"`
}

func findSources(ctx context.Context, server egress.Environment, found *egress.Sources) error {
	feeds, err := askNuGet(ctx, server)
	if errors.Is(err, egress.ErrNotInstalled) {
		feeds, err = readFeeds(server, err)
	}
	var inside settings
	for _, f := range feeds {
		if !strings.HasPrefix(f.Address, "http") { // The sandbox cannot see the server's folders.
			continue
		}
		u, err := found.Add(f.Address)
		if err != nil {
			return fmt.Errorf("the source %q of NuGet: %w", f.Key, err)
		}
		inside.Sources = append(inside.Sources, feed{Key: f.Key, Address: u.String(), Insecure: u.Scheme == "http"})
		if folder, page := path.Split(u.Path); page == "index.json" {
			u.Path = folder
			found.AddIndex(u, page, serviceLinks)
		}
	}
	if len(inside.Sources) == 0 {
		return fmt.Errorf("%w: install the .NET SDK, or name a source in ~/%s", cmp.Or(err, errors.New("NuGet has no source")), settingsFile)
	}
	content, err := xml.Marshal(inside)
	found.Files[sandbox.Home+"/"+settingsFile] = string(content)
	return err
}

// askNuGet reads a list in which each source has a line such as "1.  name [Enabled]", and its address the next.
func askNuGet(ctx context.Context, server egress.Environment) (feeds []feed, err error) {
	output, err := server.With("DOTNET_NOLOGO=1", "DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_CLI_UI_LANGUAGE=en").
		Ask(ctx, "dotnet", "nuget", "list", "source")
	for _, m := range enabledSource.FindAllStringSubmatch(output, -1) {
		feeds = append(feeds, feed{Key: m[1], Address: m[2]})
	}
	return feeds, err
}

var enabledSource = regexp.MustCompile(`(?m)^\s*\d+\.\s+(.+) \[Enabled\]\s+(\S+)`)

// readFeeds serves a server whose SDK is only in its sandboxes.
func readFeeds(server egress.Environment, notInstalled error) ([]feed, error) {
	data, err := os.ReadFile(filepath.Join("/", server.Get("HOME"), settingsFile))
	var configured settings
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notInstalled
	} else if err == nil {
		err = report.DecodeXML(data, "<configuration", &configured)
	}
	if err != nil {
		return nil, fmt.Errorf("read NuGet's settings: %w", err)
	}
	return configured.Sources, nil
}

// serviceLinks gives those of a feed's services that a restore uses.
func serviceLinks(page []byte) (links []string) {
	var index struct {
		Resources []struct {
			Address string `json:"@id"`
			Type    any    `json:"@type"`
		}
	}
	_ = json.Unmarshal(page, &index) // A page of another shape has no services.
	for _, resource := range index.Resources {
		if forRestore.MatchString(fmt.Sprint(resource.Type)) {
			links = append(links, resource.Address)
		}
	}
	return links
}

var forRestore = regexp.MustCompile(`PackageBaseAddress|RegistrationsBaseUrl|RepositorySignatures|VulnerabilityInfo`)
