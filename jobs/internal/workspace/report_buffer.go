package workspace

import "os"

// spillBytes is how much of a report is held in memory while it may yet turn out too long.
const spillBytes = 1 << 20

// reportBuffer holds a whole stream, or nothing if that is too long.
type reportBuffer struct {
	room int64
	over bool

	// The stream's first bytes are in a file that has no name, and the rest in data.
	file    *os.File
	spilled int64
	data    []byte
	// noDisk is set once the file has failed. Memory will do.
	noDisk bool
}

func (r *reportBuffer) Write(p []byte) (int, error) {
	r.over = r.over || r.spilled+int64(len(r.data)+len(p)) > r.room
	if r.over {
		r.discard()
		return len(p), nil
	}
	r.data = append(r.data, p...)
	if len(r.data) >= spillBytes && !r.noDisk {
		r.noDisk = r.spill() != nil
	}
	return len(p), nil
}

func (r *reportBuffer) spill() (err error) {
	if r.file == nil {
		if r.file, err = os.CreateTemp("", "errand-report-"); err != nil {
			return err
		}
		_ = os.Remove(r.file.Name())
	}
	if _, err = r.file.Write(r.data); err == nil {
		r.spilled = r.spilled + int64(len(r.data))
		r.data = r.data[:0]
	}
	return err
}

func (r *reportBuffer) bytes() ([]byte, error) {
	if r.spilled == 0 {
		return r.data, nil
	}
	all := make([]byte, r.spilled, r.spilled+int64(len(r.data)))
	_, err := r.file.ReadAt(all, 0)
	return append(all, r.data...), err
}

func (r *reportBuffer) discard() {
	if r.file != nil {
		r.file.Close()
	}
	r.file = nil
	r.spilled = 0
	r.data = nil
}
