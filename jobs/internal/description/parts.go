package description

import (
	"maps"
	"slices"
	"strings"
)

// offer adds the parts that are new, as far as a page of limit bytes has room, and changes or withdraws those that
// nobody has touched. It returns all that has now been offered.
func (p *page) offer(sections []Section, earlier map[string]string, limit int) map[string]string {
	offered := map[string]string{}
	maps.Copy(offered, earlier)
	wanted := Draft{Sections: sections}.Offered()
	for _, key := range slices.Sorted(maps.Keys(earlier)) {
		// One that a person deleted stays on record, so that it is not offered again either.
		if text := wanted[key]; text != earlier[key] && p.replace(earlier[key], text) {
			offered[key] = text
			if text == "" {
				delete(offered, key)
			}
		}
	}
	withdrew := len(offered) < len(earlier)
	for i, section := range sections {
		if len(section.Parts) == 0 && withdrew {
			p.replace(section.Heading, "")
		}
		for j, part := range section.Parts {
			if _, done := offered[part.Key]; done {
				continue
			}
			if p.findIn(section, part) < 0 {
				if p.size()+len(section.Heading)+len(part.Text)+len("\n\n\n\n") > limit {
					continue
				}
				p.add(sections[i:], j)
			}
			offered[part.Key] = part.Text
		}
	}
	return offered
}

// add writes a part of the first of some sections where it would have been from the start, as far as that can be told.
func (p *page) add(sections []Section, index int) {
	section := sections[0]
	text, at := split(section.Parts[index].Text), p.startOf(sections[1:])
	heading := p.find(section.Heading, 0)
	if heading < 0 && section.Heading != "" {
		text = slices.Concat(split(section.Heading), []string{""}, text)
	} else if heading >= 0 && (section.List || at <= heading) {
		at = heading + len(split(section.Heading))
	}
	for _, earlier := range slices.Backward(section.Parts[:index]) {
		start := p.findIn(section, earlier)
		if start < 0 {
			continue
		}
		// A line that a person put directly below the earlier part stays with it.
		at = start + len(split(earlier.Text))
		if section.List {
			*p = slices.Insert(*p, at, text...)
			return
		}
		for at < len(*p) && !blank((*p)[at]) {
			at++
		}
		break
	}
	*p = p.insertParagraph(at, text...)
}

// startOf returns the first line that is left of some sections, or else the end of the page.
func (p page) startOf(sections []Section) int {
	for _, section := range sections {
		if at := p.find(section.Heading, 0); at >= 0 {
			return at
		}
		for _, part := range section.Parts {
			if at := p.findIn(section, part); at >= 0 {
				return at
			}
		}
	}
	return len(p)
}

// findIn finds a part below its section's heading.
func (p page) findIn(section Section, part Part) int {
	heading := p.find(section.Heading, 0)
	if heading < 0 && section.Heading != "" {
		return -1
	}
	return p.find(part.Text, max(heading, 0))
}

// find returns the last place at or after from where a text stands on lines of its own, or -1. The last is taken
// because the agent's words, which could repeat anything, come before all that Errand itself says.
func (p page) find(text string, from int) int {
	wanted := split(text)
	for at := len(p) - len(wanted); at >= from && text != ""; at-- {
		if slices.EqualFunc(p[at:at+len(wanted)], wanted, sameLine) {
			return at
		}
	}
	return -1
}

func sameLine(a, b string) bool { return strings.TrimRight(a, " \t") == strings.TrimRight(b, " \t") }

// replace reports whether old was there to be replaced.
func (p *page) replace(old, text string) bool {
	at := p.find(old, 0)
	if at < 0 {
		return false
	}
	end, lines := at+len(split(old)), split(text)
	if text == "" {
		lines = nil
		if at > 0 && blank((*p)[at-1]) && (end == len(*p) || blank((*p)[end])) {
			at--
		}
	}
	*p = slices.Replace(*p, at, end, lines...)
	return true
}

// insertParagraph inserts lines with a blank one between them and each neighbour.
func (p page) insertParagraph(at int, lines ...string) page {
	if at < len(p) && !blank(p[at]) {
		lines = append(lines, "")
	}
	if at > 0 && !blank(p[at-1]) {
		lines = append([]string{""}, lines...)
	}
	return slices.Insert(p, at, lines...)
}
