package githubtest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	defaultPageSize = 30
	maxPageSize     = 100
)

// each converts every item. The result is never nil, so that JSON shows it as a list.
func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// find returns the first match, or nil.
func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

func reversed[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

// pageOf returns the page of items that the request asks for, and sets the Link header.
func pageOf[T any](c *call, items []T) []T {
	size, page := c.pageSize(), c.positive("page", 1)
	last := max(1, (len(items)+size-1)/size)
	var links []string
	link := func(relation string, page int) { links = append(links, c.link(relation, "page", strconv.Itoa(page))) }
	if page > 1 {
		link("prev", page-1)
	}
	if page < last {
		link("next", page+1)
		link("last", last)
	}
	if page > 1 {
		link("first", 1)
	}
	if len(links) > 0 {
		c.Header().Set("Link", strings.Join(links, ", "))
	}
	if page > last {
		return nil
	}
	return items[(page-1)*size : min(page*size, len(items))]
}

func sendPage[T, U any](c *call, items []T, render func(T) U) error {
	return c.ok(each(pageOf(c, items), render))
}

func (c *call) link(relation, name, value string) string {
	query := c.request.URL.Query()
	query.Set(name, value)
	return fmt.Sprintf("<%s%s?%s>; rel=%q", c.apiURL, c.path, query.Encode(), relation)
}

func (c *call) pageSize() int {
	size := c.positive("per_page", defaultPageSize)
	if size > maxPageSize {
		c.complain("GitHub silently cuts per_page=%d down to %d", size, maxPageSize)
	}
	return min(size, maxPageSize)
}

func (c *call) positive(name string, fallback int) int {
	text := c.query(name)
	if text == "" {
		return fallback
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		c.complain("%s=%q is not a positive number", name, text)
		return fallback
	}
	return number
}

// choice returns a query parameter that has a fixed set of values. The first is its default.
func (c *call) choice(name string, values ...string) string {
	value := c.query(name)
	if slices.Contains(values, value) {
		return value
	}
	if value != "" {
		c.complain("%s=%q is not one of %q", name, value, values)
	}
	return values[0]
}

// dates is embedded in whatever can be listed by age.
type dates struct{ created, updated time.Time }

func (d dates) dated() dates { return d }

func (s *Server) newDates() dates {
	now := s.now()
	return dates{created: now, updated: now}
}

// byDate applies the parameters sort and direction to items that are in order of creation.
func byDate[T interface{ dated() dates }](c *call, items []T, defaultDirection string) []T {
	items = slices.Clone(items)
	if c.choice("sort", "created", "updated") == "updated" {
		slices.SortStableFunc(items, func(a, b T) int { return a.dated().updated.Compare(b.dated().updated) })
	}
	if c.choice("direction", defaultDirection, "asc", "desc") == "desc" {
		slices.Reverse(items)
	}
	return items
}
