package stray

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Work is what is known of the agent's work in one checkout.
type Work struct {
	// Dir is the checkout's folder, as the agent sees it.
	Dir string
	// Arguments are those of the agent's calls of tools.
	Arguments []Argument
	// Patch is the change, and Files are all that the checkout's commit has, sorted.
	Patch string
	Files []string
	Read  Read
}

// Argument is one parameter of a call. Engines differ in what they call their tools and those tools' parameters.
type Argument struct{ Tool, Name, Value string }

// Authored returns those of the written files, all of which git ignores, that are the agent's own work and not a tool's.
//
// A build writes files that nobody named. So what counts is that one of the agent's calls wrote the file by name, or
// that the change refers to it. Where a file looks like a build's, it takes both.
func Authored(written []string, work Work) []string {
	evidence := weigh(work)
	authored := slices.DeleteFunc(slices.Clone(written), func(file string) bool { return !evidence.isAuthored(file) })
	slices.Sort(authored)
	return authored
}

type evidence struct {
	// edited has the paths that were given to a tool for writing files, and targets the names that commands wrote to.
	edited, targets map[string]bool
	// typed has the names of the files whose text a command spelt out.
	typed map[string]bool
	// mentions has the words on the lines that the change adds, and each pair of neighbours among them.
	mentions map[string]bool
	// stems has the names of the repository's files, without their extensions.
	stems map[string]bool
	read  Read
}

func (e evidence) isAuthored(file string) bool {
	name, folder := path.Base(file), path.Base(path.Dir(file))
	if e.edited[file] {
		return true
	}
	if inFolder(file, toolsFolder) || toolsFile.MatchString(name) {
		return false
	}
	if e.typed[name] {
		return true
	}
	isSource := sourceExtension.MatchString(extension(name))
	// What is compiled or copied keeps the name of its source.
	isOriginal := isSource && !e.stems[stem(name)]
	// A loop that writes several files names only their folder.
	isTarget := e.isTarget(name) || (isSource && folder != "." && e.isTarget(folder))
	isNeeded := e.isMentioned(name) || (isSource && e.isMentioned(folder+"/"+stem(name)))
	switch {
	case isLitterName(file) || builtFile.MatchString(name):
		return isTarget && isNeeded && !inFolder(file, outputFolder)
	case inFolder(file, vendorFolder), inFolder(file, outputFolder) && !isOriginal:
		return isTarget && isNeeded
	case inFolder(file, outputFolder):
		return (isTarget && isNeeded) || (e.isTarget(name) && !webExtension.MatchString(extension(name)))
	}
	return isTarget || (isOriginal && isNeeded && !isGenerated(e.read(file)))
}

func (e evidence) isTarget(name string) bool {
	parts := pathPart.FindAllString(name, -1)
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !e.targets[part] })
}

// isMentioned goes by the last two words, so that "lib/greet" is found in an import of lib.greet or lib::greet too.
func (e evidence) isMentioned(name string) bool {
	words := word.FindAllString(name, -1)
	return e.mentions[strings.Join(words[max(0, len(words)-2):], " ")]
}

func stem(name string) string {
	before, _, _ := strings.Cut(name, ".")
	return before
}

var generatedNotice = regexp.MustCompile(`(?i)generated|do not edit`)

func isGenerated(content []byte) bool {
	return generatedNotice.Match(content[:min(len(content), 1024)])
}

var (
	word     = regexp.MustCompile(`[\pL\pN_-]+`)
	pathPart = regexp.MustCompile(`[\pL\pN_.+@-]+`)

	fileTool = regexp.MustCompile(`(?i)write|edit|patch|create`)
	// patchedFile matches how a patch names a file: "add PATH", or "*** Add File: PATH".
	patchedFile = regexp.MustCompile(`(?m)^(?:\*\*\* \w+ File:|add|update) (.+)$`)
	// typing matches a command that writes a here-document to a file.
	typing = regexp.MustCompile(`\bcat *(?:<<\S+ *>+ *['"]?([^\s;&|'"]+)|>+ *['"]?([^\s;&|'"<]+)['"]? *<<)`)
	// writing matches the parts of a shell command or a script that name what it writes. A here-document's text is
	// searched too, which can only add suspicion.
	writing = regexp.MustCompile(`(?m)>\|? *("[^"\n]*"|'[^'\n]*'|[^\s;&|]+)|(?:\b(?:tee|cp|mv|ln|dd|sed -i|apply_patch)|(?:^|[;&] *)install)\b[^;&|\n]*|` +
		`\b(open|write\w*|Path)\([^)\n]*|^(\+\+\+|\*\*\* \w+ File:) .*`)
)

func weigh(work Work) evidence {
	e := evidence{
		typed:  map[string]bool{},
		edited: map[string]bool{}, targets: map[string]bool{}, mentions: mentionsIn(work.Patch), stems: map[string]bool{}, read: work.Read,
	}
	for _, file := range work.Files {
		e.stems[stem(path.Base(file))] = true
	}
	for _, argument := range work.Arguments {
		if fileTool.MatchString(argument.Tool) {
			for _, file := range editedBy(argument) {
				e.edited[path.Clean(strings.TrimPrefix(file, work.Dir+"/"))] = true
			}
			continue
		}
		for _, m := range typing.FindAllStringSubmatch(argument.Value, -1) {
			e.typed[path.Base(m[1]+m[2])] = true
		}
		for _, command := range writing.FindAllString(argument.Value, -1) {
			for _, part := range pathPart.FindAllString(command, -1) {
				e.targets[part] = true
			}
		}
	}
	return e
}

func editedBy(argument Argument) (files []string) {
	if strings.HasSuffix(strings.ToLower(argument.Name), "path") {
		return []string{argument.Value}
	}
	if strings.Contains(strings.ToLower(argument.Tool), "patch") {
		for _, match := range patchedFile.FindAllStringSubmatch(argument.Value, -1) {
			files = append(files, match[1])
		}
	}
	return files
}

func mentionsIn(patch string) map[string]bool {
	mentions := map[string]bool{}
	// To list a file in .gitignore is not to need it.
	listsIgnored := false
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "+++ ") {
			listsIgnored = strings.HasSuffix(strings.TrimSpace(line), "ignore")
			continue
		}
		if listsIgnored || !strings.HasPrefix(line, "+") {
			continue
		}
		words := word.FindAllString(line, -1)
		for i, w := range words {
			mentions[w] = true
			if i > 0 {
				mentions[words[i-1]+" "+w] = true
			}
		}
	}
	return mentions
}
