package egress

import (
	"fmt"
	"path/filepath"
)

// Installation returns the folder above the one that holds a program of the server's, with links followed. A package
// manager that is slow to start is asked by reading its files there.
func (e Environment) Installation(program string) (string, error) {
	found, err := e.lookPath(program)
	if err != nil {
		return "", err
	}
	if found, err = filepath.EvalSymlinks(found); err != nil {
		return "", fmt.Errorf("follow the link to %s: %w", program, err)
	}
	return filepath.Dir(filepath.Dir(found)), nil
}
