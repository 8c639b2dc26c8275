package dotnet

import (
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var toolchains = []*ecosystem.Toolchain{{
	Name: "dotnet", Aliases: []string{"dotnet-core"}, Programs: []string{"dotnet"}, Packages: []string{"dotnet-sdk"}, Bin: "lib/dotnet",
	Env: map[string]string{"DOTNET_ROOT": "{bin}"}, Pin: pinnedSDK,
}}

// These are patterns because global.json may hold comments.
var (
	sdkVersion  = regexp.MustCompile(`"sdk"\s*:\s*\{[^}]*?"version"\s*:\s*"((\d+)\.(\d+)\.(\d)\d*)`)
	rollForward = regexp.MustCompile(`"rollForward"\s*:\s*"(\w+)"`)
)

// pinnedSDK gives the range that global.json allows. The hundreds of an SDK's last number are its feature band.
func pinnedSDK(f ecosystem.Folder) (pinned, file string) {
	const name = "global.json"
	text := f.Read(name)
	found := sdkVersion.FindStringSubmatch(text)
	if found == nil {
		return "", ""
	}
	least, major, minor, band := found[1], found[2], found[3], found[4]
	policy := "patch"
	if chosen := rollForward.FindStringSubmatch(text); chosen != nil {
		policy = strings.TrimPrefix(strings.ToLower(chosen[1]), "latest")
	}
	switch policy {
	case "disable":
		return least, name
	case "feature":
		return "~" + least, name
	case "minor":
		return "^" + least, name
	case "major":
		return ">=" + least, name
	}
	return ">=" + least + ", <=" + major + "." + minor + "." + band + "99", name
}
