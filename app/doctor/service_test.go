package doctor

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// programs returns a folder of shell scripts, by their names.
func programs(t *testing.T, scripts map[string]string) string {
	dir := t.TempDir()
	for name, script := range scripts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	return dir
}

func TestTheDoctorTakesOnTheServicesSettings(t *testing.T) {
	const dropIn = `# /etc/systemd/system/errand.service.d/override.conf
[Service]
ReadWritePaths=/srv/a \
  /srv/b
ExecStartPre=/bin/false
ExecStart=
ExecStart=/opt/errand serve --config=other.yml`
	t.Setenv("PATH", programs(t, map[string]string{
		"systemctl": "/bin/cat ../../deploy/systemd/errand.service; /bin/cat <<'END'\n" + dropIn + "\nEND",
	}))
	assert.Nil(t, FindService(t.Context(), "/home/errand.yml"), "that is another installation")
	require.NotNil(t, FindService(t.Context(), "/var/lib/errand/other.yml"))
	service := FindService(t.Context(), "")
	args := service.Command(t.Context(), []string{"--json"}).Args
	for _, property := range []string{
		"User=errand", "Delegate=yes", "EnvironmentFile=-/etc/errand/environment", "CapabilityBoundingSet=", "ReadWritePaths=/srv/a  /srv/b",
	} {
		assert.Contains(t, args, "--property="+property)
	}
	line := strings.Join(args, " ")
	assert.NotRegexp(t, `=(Exec|Restart|WantedBy|Description)`, line)
	assert.True(t, strings.HasSuffix(line, " -- /opt/errand doctor --config /var/lib/errand/other.yml --json"), line)
	assert.Contains(t, findings(t, func(r Report) { ReportService(service, r) }), "-> run `sudo errand doctor`")
	assert.Empty(t, findings(t, func(r Report) { ReportService(nil, r) }))

	require.Contains(t, args, "--setenv="+inService+"=1")
	t.Setenv(inService, "1")
	assert.Nil(t, FindService(t.Context(), ""))
	assert.Contains(t, findings(t, func(r Report) { ReportService(nil, r) }), "ok service: ")
}

func FuzzParseService(f *testing.F) {
	f.Add("[Service]\nExecStart=-/bin/errand serve --config\nUser=a\\\n#b\nc\n[Install]\nA=b")
	f.Fuzz(func(t *testing.T, unit string) {
		service := parseService(unit)
		assert.True(t, filepath.IsAbs(service.config))
		for _, property := range service.properties {
			assert.False(t, strings.HasPrefix(property, "Exec"), property)
		}
	})
}

func TestThePackageAdvisesAProfileOnlyWhenBubblewrapFails(t *testing.T) {
	for _, test := range []struct {
		restricted, bubblewrap string
		advises                bool
	}{{"1", "exit 1", true}, {"1", "exit 0", false}, {"0", "exit 1", false}} {
		install := exec.CommandContext(t.Context(), "/bin/sh", "../../deploy/debian/postinst", "configure")
		// With nothing else on the PATH, the script cannot change this machine.
		install.Env = []string{"PATH=" + programs(t, map[string]string{
			"getent": "", "install": "", "systemctl": "", "bwrap": test.bubblewrap,
			"runuser": `[ "$2" = errand ] && shift 3 && exec "$@"`,
			"cat":     `[ $# = 0 ] && exec /bin/cat; echo ` + test.restricted,
		})}
		output, err := install.CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Equal(t, test.advises, strings.Contains(string(output), "apparmor_parser"), "%+v", test)
	}
}
