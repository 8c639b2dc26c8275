package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/textsearch"
)

const maxReadBytes = 40_000

func (s sandboxTools) fileTools() []Tool {
	return []Tool{
		NewTool("read_file", "Read a text file, or look at a PNG, JPEG, GIF or WebP image. Each line comes after its number and a "+
			"tab, which are not in the file. A long file comes in parts; the result says where to go on.", s.read).Reading(),
		NewTool("write_file", "Create a file, with any missing folders, or replace all of one, which keeps its encoding and "+
			"line ends. To change part of a file use edit_file.", s.write).Writing(),
		NewTool("edit_file", "Replace a passage of a file, and show the result. The file's encoding and line ends are kept.",
			s.edit).Writing(),
		NewTool("search_files", "Find the lines that match a pattern, like ripgrep, which may not be installed. Files that git "+
			"ignores are skipped, unless path names them.", s.search).Reading(),
	}
}

// toolsWithoutShell do what an agent with a shell would use commands for.
func (s sandboxTools) toolsWithoutShell() []Tool {
	return []Tool{
		NewTool("list_files", "List the files under a folder, at any depth.", s.list).Reading(),
		NewTool("delete_file", "Delete a file.", s.delete).Writing(),
	}
}

type fileArgs struct {
	Path string `json:"path" jsonschema:"The file: absolute, or relative to /workspace."`
}

type readArgs struct {
	fileArgs
	Offset int `json:"offset,omitempty" jsonschema:"The first line to show, counting from 1."`
	Limit  int `json:"limit,omitempty" jsonschema:"How many lines to show."`
}

func (s sandboxTools) read(ctx context.Context, args readArgs) (Reply, error) {
	args.Offset = max(args.Offset, 1)
	content, err := s.ws.Read(ctx, args.Path)
	if errors.Is(err, ErrTooLarge) {
		return s.readLarge(ctx, args)
	} else if err != nil {
		return Reply{}, err
	}
	file := openSaved(content)
	// Only a binary file counts as an image, since a text too may begin with the letters that mark a GIF.
	if picture := (Image{http.DetectContentType(content), content}); file.binary && slices.Contains(imageTypes, picture.MediaType) {
		if !picture.acceptable() {
			return Reply{}, refusef("The image is larger than %d bytes or %d pixels a side. Make a smaller copy.", MaxImageBytes, maxImageSide)
		}
		return Reply{Text: "The file is this image. " + imageIsData, Images: []Image{picture}}, nil
	}
	lines := slices.Collect(strings.Lines(file.text))
	switch {
	case file.binary:
		return Reply{}, refusef("%s It cannot be shown.", notText)
	case len(lines) == 0:
		return Reply{Text: "The file is empty."}, nil
	case args.Offset > len(lines):
		return Reply{}, refusef("The file has only %d lines.", len(lines))
	}
	return showLines(lines[args.Offset-1:], args, fmt.Sprint(len(lines)), file.remark()), nil
}

// readLarge reads a part of a file that is too large to fetch whole.
func (s sandboxTools) readLarge(ctx context.Context, args readArgs) (Reply, error) {
	// This is more than can be shown, so there is a further line in it if the file has one.
	const fetched = 4 * maxReadBytes
	content, err := s.ws.ReadFrom(ctx, args.Path, args.Offset, fetched)
	switch {
	case err != nil:
		return Reply{}, err
	case bytes.Contains(content, []byte{0}):
		return Reply{}, refusef("%s It cannot be shown.", notText)
	case len(content) == 0:
		return Reply{}, refusef("The file has fewer than %d lines.", args.Offset)
	}
	lines := slices.Collect(strings.Lines(withLineFeeds(string(content))))
	if len(content) == fetched && len(lines) == 1 {
		lines = []string{plaintext.ClipEnd(lines[0], maxReadBytes/2) + " [the rest of this line is left out]", ""}
		args.Limit = 1
	}
	return showLines(lines, args, "a very large file", ""), nil
}

// showLines shows as many of the lines as fit. The first is the one at the offset.
func showLines(lines []string, args readArgs, total, remark string) Reply {
	var shown strings.Builder
	count := 0
	for _, line := range lines {
		line = numbered(args.Offset+count, line)
		if count > 0 && (count == args.Limit || shown.Len()+len(line) > maxReadBytes) {
			break
		}
		shown.WriteString(line)
		count++
	}
	heading := fmt.Sprintf("Lines %d to %d of %s.", args.Offset, args.Offset+count-1, total)
	if count < len(lines) {
		heading += fmt.Sprintf(" Go on with offset %d.", args.Offset+count)
	}
	if shown.Len() > maxReadBytes {
		heading += " The line is too long to show whole; search_files shows what is around a match."
	}
	return fromSandbox(heading+remark, plaintext.ClipMiddle(shown.String(), maxReadBytes))
}

func numbered(number int, line string) string {
	return fmt.Sprintf("%d\t%s\n", number, strings.TrimSuffix(line, "\n"))
}

type writeArgs struct {
	fileArgs
	Content string `json:"content" jsonschema:"The whole of the new content."`
}

func (s sandboxTools) write(ctx context.Context, args writeArgs) (Reply, error) {
	old, err := s.ws.Read(ctx, args.Path)
	// A file that is not there has nothing to keep, and a bad path is refused again below.
	if _, refused := errors.AsType[*RefusedError](err); err != nil && !refused {
		return Reply{}, err
	}
	content, err := openSaved(old).rewrite(args.Content)
	if err != nil {
		return Reply{}, err
	}
	result := fmt.Sprintf("Wrote %d bytes.", len(content))
	if string(content) != args.Content {
		result += " The file kept its byte order mark, its line ends, and whether its last line has one. edit_file can change the last."
	}
	return Reply{Text: result}, s.ws.Write(ctx, args.Path, content)
}

type editArgs struct {
	fileArgs
	Old        string `json:"old" jsonschema:"The text to replace, exactly as it is in the file. It must occur once: add nearby lines if need be."`
	New        string `json:"new" jsonschema:"The text to put in its place."`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema:"Replace every occurrence instead."`
}

func (s sandboxTools) edit(ctx context.Context, args editArgs) (Reply, error) {
	content, err := s.ws.Read(ctx, args.Path)
	if err != nil {
		return Reply{}, err
	}
	file := openSaved(content)
	text, places, err := file.replace(args.Old, args.New, args.ReplaceAll)
	if err != nil {
		return Reply{}, err
	}
	return showEdit(text, places), s.ws.Write(ctx, args.Path, file.save(text))
}

func (s sandboxTools) delete(ctx context.Context, args fileArgs) (Reply, error) {
	return Reply{Text: "The file was deleted."}, s.ws.Remove(ctx, args.Path)
}

type listArgs struct {
	Path string `json:"path,omitempty" jsonschema:"The folder. By default, all of /workspace."`
}

func (s sandboxTools) list(ctx context.Context, args listArgs) (Reply, error) {
	files, err := s.ws.List(ctx, cmp.Or(args.Path, "."))
	if err != nil {
		return Reply{}, err
	}
	return s.showOutput(ctx, fmt.Sprintf("Files: %d.", len(files)), Result{Output: strings.Join(files, "\n")})
}

func (s sandboxTools) search(ctx context.Context, query textsearch.Query) (Reply, error) {
	if err := query.Check(); err != nil {
		return Reply{}, refusef("%v", err)
	}
	found, err := s.ws.Search(ctx, query)
	if err != nil {
		return Reply{}, err
	}
	if found.NoFiles {
		return Reply{}, refusef("Nothing was searched: the folder has no file, or none that the glob lets through.")
	}
	heading, all := fmt.Sprintf("Matching lines: %d. Files: %d.", found.Lines, found.Files), found.Lines
	if query.FilesOnly {
		all = found.Files
	}
	if found.Shown < all {
		heading += fmt.Sprintf(" The first %d are shown; narrow the search for the others.", found.Shown)
	}
	if found.Unread > 0 {
		heading += fmt.Sprintf(" Files that are too large or could not be read: %d.", found.Unread)
	}
	if found.Foreign > 0 {
		heading += fmt.Sprintf(" Files that are not UTF-8, in which only ASCII can match: %d.", found.Foreign)
	}
	return fromSandbox(heading, plaintext.ClipMiddle(found.Text, maxReadBytes)), nil
}
