package app

import (
	"context"
	"os"
	"strings"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/azure"
)

func openAzure(_ context.Context, cfg *config.Config, _ string) (sandbox.Backend, error) {
	a := cfg.Sandbox.Azure
	return azure.New(azure.Config{
		Subscription: a.Subscription, ResourceGroup: a.ResourceGroup, Group: a.Group, Region: a.Region,
		Endpoint: strings.TrimRight(a.Endpoint, "/"), Scope: a.TokenScope,
		Disk: a.Disk, DiskID: a.DiskID, Guest: cfg.Sandbox.Guest, Snapshots: a.Snapshots,
		CPUs: a.CPUs, MemoryBytes: int64(a.Memory), DiskBytes: int64(a.DiskSize),
		Credentials: a.Credentials, Hosts: a.Hosts, Log: NewLogger(cfg.Log, os.Stderr).With("backend", azure.Name),
	})
}
