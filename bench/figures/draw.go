package main

import (
	"fmt"
	"image/color"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

var colours = []color.RGBA{{178, 24, 43, 255}, {230, 130, 60, 255}, {33, 102, 172, 255}, {27, 150, 119, 255}, {110, 110, 110, 255}}

// table is the figure's numbers, in Markdown.
func table(f figure, all []series) string {
	var text strings.Builder
	fmt.Fprintf(&text, "| %s |", f.quantity)
	for _, p := range all[0].points {
		fmt.Fprintf(&text, " %d users |", p.users)
	}
	fmt.Fprintf(&text, "\n|%s\n", strings.Repeat("---|", 1+len(all[0].points)))
	for _, s := range all {
		fmt.Fprintf(&text, "| %s |", s.name)
		for _, p := range s.points {
			fmt.Fprintf(&text, " %s |", threeDigits(f.value(p)))
		}
		text.WriteString("\n")
	}
	return text.String()
}

func threeDigits(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64) // it was just formatted
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// draw plots the figure with both axes logarithmic.
func draw(f figure, all []series, path string) error {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = "Users", f.quantity
	p.X.Scale, p.Y.Scale = plot.LogScale{}, plot.LogScale{}
	p.Legend.Top, p.Legend.Left, p.Legend.XOffs = true, true, vg.Inch
	p.Add(plotter.NewGrid())
	for i, s := range all {
		var xys plotter.XYs
		for _, point := range s.points {
			xys = append(xys, plotter.XY{X: float64(point.users), Y: f.value(point)})
		}
		line, marks, err := plotter.NewLinePoints(xys)
		if err != nil {
			return err
		}
		line.Color, line.Width, marks.Color, marks.Shape = colours[i], vg.Points(1.5), colours[i], plotutil.Shape(i)
		p.Add(line, marks)
		p.Legend.Add(s.name, line, marks)
	}
	var users, decades plot.ConstantTicks
	for _, point := range all[0].points {
		users = append(users, plot.Tick{Value: float64(point.users), Label: strconv.Itoa(point.users)})
	}
	low, high := math.Floor(math.Log10(p.Y.Min)), math.Ceil(math.Log10(p.Y.Max))
	for power := low; power <= high; power++ {
		decades = append(decades, plot.Tick{Value: math.Pow(10, power), Label: threeDigits(math.Pow(10, power))})
	}
	p.X.Tick.Marker, p.Y.Tick.Marker = users, decades
	p.Y.Min, p.Y.Max = math.Pow(10, low), math.Pow(10, high)
	return p.Save(7*vg.Inch, 5*vg.Inch, path)
}
