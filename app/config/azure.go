package config

import (
	"net/netip"
	"net/url"
)

// BackendAzure is Azure Container Apps Sandboxes.
const BackendAzure = "azure"

// Azure names a sandbox group, and says what its sandboxes are like.
type Azure struct {
	Subscription  string `yaml:"subscription"`
	ResourceGroup string `yaml:"resource_group"`
	Group         string `yaml:"group"`
	Region        string `yaml:"region"`
	// Endpoint and TokenScope are empty for those of Azure's public cloud.
	Endpoint   string `yaml:"endpoint"`
	TokenScope string `yaml:"token_scope"`

	// Disk names a public disk image. DiskID, if set, is a private one and is used instead.
	Disk      string  `yaml:"disk"`
	DiskID    string  `yaml:"disk_id"`
	Snapshots bool    `yaml:"snapshots"`
	CPUs      float64 `yaml:"cpus"`
	Memory    Size    `yaml:"memory"`
	DiskSize  Size    `yaml:"disk_size"`

	// Credentials are ids of the group's. Hosts are what Azure lets a sandbox reach beside Errand's proxy.
	Credentials []string `yaml:"credentials"`
	Hosts       []string `yaml:"hosts"`
}

func defaultAzure() Azure { return Azure{Disk: "ubuntu", CPUs: 2, Memory: 4 * gib, DiskSize: 20 * gib} }

// require names the settings that have no default.
func (a Azure) require(need func(setting, value, what string)) {
	need("azure.subscription", a.Subscription, "the subscription's id")
	need("azure.resource_group", a.ResourceGroup, "the resource group's name")
	need("azure.group", a.Group, "the sandbox group's name")
	need("azure.region", a.Region+a.Endpoint, "the group's region, such as westus2")
	need("azure.disk", a.Disk+a.DiskID, "a public disk, such as ubuntu")
}

func (a Azure) validate(r *report) {
	const section = "sandbox.azure."
	if a.Endpoint != "" {
		r.address(section+"endpoint", a.Endpoint)
		if u, err := url.Parse(a.Endpoint); err == nil && u.Scheme == "http" {
			if host, err := netip.ParseAddr(u.Hostname()); err != nil || !host.IsLoopback() {
				r.at(section+"endpoint", "would carry Azure's token unencrypted; use https://")
			}
		}
	}
	if a.DiskID != "" && r.given(section+"disk") && a.Disk != defaultAzure().Disk {
		r.at(section+"disk", "names a public disk, and disk_id a private one; remove one of them")
	}
	for key, size := range map[string]float64{"cpus": a.CPUs, "memory": float64(a.Memory >> 20), "disk_size": float64(a.DiskSize >> 20)} {
		if size <= 0 {
			r.at(section+key, "is too small; remove the line for the default")
		}
	}
	if len(a.Credentials) > 0 && len(a.Hosts) == 0 {
		r.at(section+"credentials", "are added by Azure to requests, and a sandbox can make none; list their hosts in sandbox.azure.hosts")
	}
}
