package doctor

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ServiceUnit is the packaged systemd unit.
const ServiceUnit = "errand.service"

// inService is set in the environment of a doctor that runs as the service does.
const inService = "ERRAND_DOCTOR_IN_SERVICE"

// Service is how systemd runs the server. A shell has another user, environment, cgroup and view of the files, so what
// a doctor finds there says little of the service.
type Service struct {
	program, config string
	// properties are the unit's settings, as NAME=VALUE in the order in which they apply.
	properties []string
}

// ownSettings begin the names of those that concern the server's own start and end, and not its surroundings.
var ownSettings = []string{
	"Exec", "Type", "Restart", "RemainAfterExit", "Timeout", "Watchdog", "Notify", "PIDFile", "BusName", "Sockets",
	"Standard", "RuntimeDirectory", "RuntimeMax", "SuccessExitStatus", "FileDescriptorStore",
}

// FindService returns the service that runs with a settings file, or with any if that is "". It is nil where there is
// none, and for a doctor that runs as the service already.
func FindService(ctx context.Context, config string) *Service {
	if os.Getenv(inService) != "" {
		return nil
	}
	unit, err := exec.CommandContext(ctx, "systemctl", "cat", "--no-pager", ServiceUnit).Output()
	if err != nil {
		return nil
	}
	service := parseService(string(unit))
	if named, _ := filepath.Abs(config); service.program == "" || config != "" && named != service.config {
		return nil
	}
	return &service
}

// parseService reads a unit that is followed by its drop-ins.
func parseService(unit string) (service Service) {
	var section, pending, folder string
	for line := range strings.Lines(unit) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		if start, continued := strings.CutSuffix(line, `\`); continued {
			pending += start + " "
			continue
		}
		line, pending = pending+line, ""
		name, value, isSetting := strings.Cut(line, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch {
		case strings.HasPrefix(line, "["):
			section = line
		case section != "[Service]" || !isSetting:
		case name == "ExecStart":
			service.program, service.config = parseStart(value)
		case !slices.ContainsFunc(ownSettings, func(own string) bool { return strings.HasPrefix(name, own) }):
			service.properties = append(service.properties, name+"="+value)
			if name == "WorkingDirectory" {
				folder = value
			}
		}
	}
	if !filepath.IsAbs(service.config) {
		service.config = filepath.Join("/", folder, service.config)
	}
	return service
}

func parseStart(command string) (program, config string) {
	config = "errand.yml"
	words := strings.Fields(strings.NewReplacer("--config=", "--config ", `"`, "", "'", "").Replace(command))
	if i := slices.Index(words, "--config"); i >= 0 && i+1 < len(words) {
		config = words[i+1]
	}
	if len(words) > 0 {
		program = strings.TrimLeft(words[0], "-:+!")
	}
	return program, config
}

// Command returns one that runs the service's own program as a doctor, in a passing unit with the service's settings.
// It takes root.
func (s *Service) Command(ctx context.Context, arguments []string) *exec.Cmd {
	args := []string{"--quiet", "--pipe", "--wait", "--collect", "--service-type=exec"}
	for _, property := range s.properties {
		args = append(args, "--property="+property)
	}
	args = append(args, "--setenv="+inService+"=1", "--", s.program, "doctor", "--config", s.config)
	return exec.CommandContext(ctx, "systemd-run", append(args, arguments...)...)
}

// ReportService says whether the findings hold for the service. Unreached is the one that this doctor may not run as.
func ReportService(unreached *Service, report Report) {
	if os.Getenv(inService) != "" {
		report.pass("service", "these checks run with the user, environment and restrictions of %s", ServiceUnit)
	} else if unreached != nil {
		report.skip("service", "these checks run in your shell, and "+ServiceUnit+" has an environment and restrictions of its own",
			"run `sudo errand doctor`")
	}
}
