// Package durable writes files that outlast a power cut. A file is safe once its content has been synced, and then the
// folder that names it. So write a draft with [Fill], rename or link it into place, and call [SyncFolder].
package durable

import (
	"errors"
	"io"
	"os"
)

// Fill copies content into a file, syncs it and closes it.
func Fill(file *os.File, content io.Reader) error {
	_, err := io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
