package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	// chartRows is how many of the busiest groups are drawn. The table has them all.
	chartRows = 8
	rowHeight = 42
	noFigure  = "–"
)

var periods = []int{7, 30, 90, 365}

type insightsView struct {
	Days     int
	Periods  []int
	ByPerson bool
	Total    *jobs.Figures
	Groups   []*jobs.Figures
	Charts   []chart
}

// chart is drawn with widths in percent, so that its bars follow the screen while its text keeps its size.
type chart struct {
	Title, Note string
	// Legend names the parts of stacked bars.
	Legend []string
	Height int
	Rows   []chartRow
}

type chartRow struct {
	Y            int
	Label, Value string
	Bars         []bar
}

type bar struct {
	Tone     string
	X, Width float64
}

// Insights shows the charts and their figures.
func (d *Dashboard) Insights(req *Request) error {
	days, _ := strconv.Atoi(cmp.Or(req.FormValue("days"), "30"))
	if !slices.Contains(periods, days) {
		return &problem{http.StatusBadRequest, fmt.Sprintf("The period must be one of %v days.", periods)}
	}
	insights, err := req.client.Insights(req.Context(), time.Now().AddDate(0, 0, -days))
	if err != nil {
		return err
	}
	view := insightsView{
		Days: days, Periods: periods, ByPerson: req.FormValue("by") == "person", Total: insights.Total, Groups: insights.ByRepository,
	}
	if view.ByPerson {
		view.Groups = insights.ByPerson
	}
	view.Charts = charts(view.Groups[:min(len(view.Groups), chartRows)])
	return d.show(req, page{Name: "insights", Title: "Insights", Section: "insights", View: view})
}

func charts(groups []*jobs.Figures) []chart {
	outcomes := chart{Title: "Verdicts", Legend: []string{"proven", "checked", "unverified", "failed", job.BrokeDown, "other"}}
	outcomes.draw(groups, 0, []string{"good", "fair", "warn", "bad", "broken", "plain"}, func(f *jobs.Figures) (string, []float64) {
		return provenShare(f), []float64{
			float64(f.Proven), float64(f.Checked), float64(f.Unverified), float64(f.Failed), float64(f.Broken), float64(f.NoVerdict + f.Cancelled + f.Live),
		}
	})
	merged := chart{Title: "Merge rate", Note: "Of the pull requests that are no longer open."}
	merged.draw(groups, 1, []string{"good"}, func(f *jobs.Figures) (string, []float64) {
		rate, _ := f.MergeRate()
		return mergeRate(f), []float64{rate}
	})
	speed := chart{Title: "Time to pull request", Note: "The median, waits for people included."}
	speed.draw(groups, 0, []string{"busy"}, func(f *jobs.Figures) (string, []float64) {
		took, _ := f.TimeToPull()
		return timeToPull(f), []float64{took.Seconds()}
	})
	cost := chart{Title: "Cost per merged pull request", Note: "All spend counts, that of failed jobs too."}
	cost.draw(groups, 0, []string{"busy"}, func(f *jobs.Figures) (string, []float64) {
		dollars, _ := f.CostPerMerge()
		return costPerMerge(f), []float64{dollars}
	})
	return []chart{outcomes, merged, speed, cost}
}

// draw adds a row for each group, with a bar for each tone. The full width stands for scale, or for the longest row
// if that is more.
func (c *chart) draw(groups []*jobs.Figures, scale float64, tones []string, read func(*jobs.Figures) (string, []float64)) {
	for i, group := range groups {
		value, parts := read(group)
		row, x := chartRow{Y: i * rowHeight, Label: person(group.Name), Value: value}, 0.0
		for j, part := range parts {
			if part > 0 {
				row.Bars = append(row.Bars, bar{Tone: tones[j], X: x, Width: part})
				x += part
			}
		}
		c.Rows = append(c.Rows, row)
		scale = max(scale, x)
	}
	for _, row := range c.Rows {
		for i := range row.Bars {
			row.Bars[i].X *= 100 / scale
			row.Bars[i].Width *= 100 / scale
		}
	}
	c.Height = len(c.Rows) * rowHeight
}

func provenShare(f *jobs.Figures) string {
	if f.Judged() == 0 {
		return "no verdict"
	}
	return fmt.Sprintf("%d of %d proven", f.Proven, f.Judged())
}

func mergeRate(f *jobs.Figures) string {
	if rate, known := f.MergeRate(); known {
		return fmt.Sprintf("%.0f%%", 100*rate)
	}
	return noFigure
}

func timeToPull(f *jobs.Figures) string {
	if took, known := f.TimeToPull(); known {
		return duration(took)
	}
	return noFigure
}

func costPerMerge(f *jobs.Figures) string {
	if dollars, known := f.CostPerMerge(); known {
		return spend(dollars, f.Unpriced, f.AtHighestPrice)
	}
	return noFigure
}
