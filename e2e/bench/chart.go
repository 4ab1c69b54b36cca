package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"time"
)

// The chart's measures, in pixels.
const (
	margin, labelWidth, columnWidth, barWidth = 12, 110, 380, 200
	rowHeight, titleHeight                    = 20, 44
)

// drawRaces draws the median times as bars: a panel for each shape and way, installs beside upgrades.
func drawRaces(races []*race) []byte {
	var body bytes.Buffer
	text := func(x, y int, weight, words string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" font-weight=%q>%s</text>\n", x, y, weight, html.EscapeString(words))
	}
	y := 0
	for len(races) > 0 {
		end := slices.IndexFunc(races, func(r *race) bool { return r.shape != races[0].shape || r.way != races[0].way })
		if end < 0 {
			end = len(races)
		}
		panel := races[:end]
		races = races[end:]

		y += titleHeight
		text(margin, y-rowHeight, "bold", fmt.Sprintf("%s, by %s", panel[0].shape.title, panel[0].way))
		for column, phase := range []string{"Install", "Upgrade"} {
			x := margin + labelWidth + column*columnWidth
			outcomes := func(r *race) []outcome { return [][]outcome{r.installs, r.upgrades}[column] }
			var longest time.Duration
			for _, r := range panel {
				longest = max(longest, median(each(outcomes(r), took)))
			}
			text(x, y-4, "normal", phase)
			for row, r := range panel {
				top := y + row*rowHeight
				if column == 0 {
					text(margin, top+13, "normal", r.contender.title)
				}
				colour, label := describe(r, outcomes(r))
				width := max(1, int(barWidth*median(each(outcomes(r), took))/longest))
				fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"14\" fill=%q/>\n", x, top+2, width, colour)
				text(x+width+6, top+13, "normal", label)
			}
		}
		y += len(panel) * rowHeight
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#222">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, 2*margin+labelWidth+2*columnWidth, y+margin, &body)
}

func describe(r *race, outcomes []outcome) (colour, label string) {
	label = fmt.Sprintf("%.1f s", median(each(outcomes, took)).Seconds())
	switch early := slices.Max(each(outcomes, func(o outcome) int { return o.outOfOrder })); {
	case early > 0:
		return "#d55e00", fmt.Sprintf("%s, %d out of order", label, early)
	case r.fluxwave:
		return "#0072b2", label
	default:
		return "#999", label
	}
}
