package verify

import (
	"fmt"
	"io"
	"strings"

	"github.com/errand-bot/errand/jobs/policy"
)

// announce tells the reviewer what a replay will run on their machine, and what it may reach from there.
func announce(out io.Writer, recorded *policy.Policy) {
	fmt.Fprintln(out, "The replay runs the repository's code, in a sandbox on this machine:")
	for _, command := range recorded.Setup {
		announceCommand(out, "set-up", command)
	}
	for _, service := range recorded.Services {
		fmt.Fprintf(out, "  service %s: %s (network: closed)\n", service.Name, strings.Join(service.Run, " "))
	}
	for _, command := range recorded.Commands {
		announceCommand(out, command.Name, command)
	}
	fmt.Fprintln(out)
}

func announceCommand(out io.Writer, name string, command policy.Command) {
	call := strings.Join(strings.Fields(strings.Join(command.Run, " ")), " ")
	if command.Use != "" {
		call = "the built-in " + command.Use
	}
	fmt.Fprintf(out, "  %s: %.200s (network: %s)\n", name, call, command.Egress)
	if secrets := command.Requires.Secrets; len(secrets) > 0 {
		fmt.Fprintf(out, "    It needs %s. A replay is given no secrets, so this will be refused, and differ.\n", strings.Join(secrets, ", "))
	}
}
