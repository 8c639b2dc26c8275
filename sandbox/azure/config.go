// Package azure is the sandbox backend for Azure Container Apps Sandboxes. A workspace is one of Azure's sandboxes, a
// small virtual machine, which is stopped while no guest runs in it.
//
// It is written from the descriptions of API version 2026-02-01-preview, and has been run only against the fake in
// azuretest.
package azure

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/url"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
)

// defaultScope is the audience of the tokens. Some clients use https://dynamicsessions.io/.default instead.
const defaultScope = "https://management.azuredevcompute.io/.default"

// Config configures a Backend.
type Config struct {
	Subscription, ResourceGroup, Group, Region string
	// Endpoint is by default that of the region, and Scope that of its data plane.
	Endpoint, Scope string
	// Credential is by default the chain of azidentity.
	Credential azcore.TokenCredential

	// Disk names a public disk image. DiskID, if set, is a private one of the group.
	Disk, DiskID string
	// Guest is the path of the guest on the disk. If it is empty, this program is uploaded.
	Guest string
	// Snapshots has sandboxes start from a snapshot of the disk with the guest on it, which saves the upload.
	Snapshots bool
	// These size each machine.
	CPUs                   float64
	MemoryBytes, DiskBytes int64

	// Credentials are the ids of the group's credentials, which Azure adds to requests to their hosts.
	Credentials []string
	// Hosts are those that Azure lets through. With none, commands have no network but the guest's stream.
	Hosts []string

	// Log gets Azure's ids of failed requests, which errors leave out since they may be published.
	Log *slog.Logger
}

func (c Config) groupURL() string {
	endpoint := cmp.Or(c.Endpoint, fmt.Sprintf("https://management.%s.azuredevcompute.io", c.Region))
	return fmt.Sprintf("%s/subscriptions/%s/resourceGroups/%s/sandboxGroups/%s",
		endpoint, url.PathEscape(c.Subscription), url.PathEscape(c.ResourceGroup), url.PathEscape(c.Group))
}
