package main

import (
	"errors"
	"fmt"
	"image/color"
	"os"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	canvas "gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

var (
	colours    = []color.RGBA{{178, 24, 43, 255}, {33, 102, 172, 255}, {27, 150, 119, 255}}
	dashes     = []vg.Length{vg.Points(4), vg.Points(3)}
	errorTicks = []float64{0.1, 0.2, 0.5, 1, 2, 5, 10, 20}
)

// draw puts the error beside the share of objects that it leaves out.
func draw(all []series, path string) error {
	misses, withheld := newPlot("Mean absolute error (µg/m³)"), newPlot("Objects withheld (%)")
	for i, s := range all {
		var errorXYs, withheldXYs plotter.XYs
		for at, p := range s.points {
			withheldXYs = append(withheldXYs, plotter.XY{X: epsilons[at], Y: 100 * p.withheld})
			if p.withheld <= mostWithheld {
				errorXYs = append(errorXYs, plotter.XY{X: epsilons[at], Y: p.meanError})
			}
		}
		line, marks, err := addCurve(misses, i, errorXYs)
		if err != nil {
			return err
		}
		misses.Legend.Add(fmt.Sprint(s.users, " users"), line, marks)
		if _, _, err := addCurve(withheld, i, withheldXYs); err != nil {
			return err
		}
		plain := plotter.NewFunction(func(float64) float64 { return s.plain.meanError })
		plain.Color, plain.Dashes = colours[i], dashes
		misses.Add(plain)
	}
	misses.Legend.Add("with no noise", &plotter.Line{LineStyle: canvas.LineStyle{Color: color.Black, Width: vg.Points(1), Dashes: dashes}})
	misses.Legend.Top, misses.Legend.Left, misses.Legend.XOffs = true, true, vg.Inch/4
	misses.Y.Scale, misses.Y.Tick.Marker = plot.LogScale{}, ticks(errorTicks)
	misses.Y.Min, misses.Y.Max = errorTicks[0], 2*errorTicks[len(errorTicks)-1]
	return save(path, misses, withheld)
}

func newPlot(quantity string) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = "ε", quantity
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, ticks(epsilons)
	p.X.Min, p.X.Max = epsilons[0], epsilons[len(epsilons)-1]
	p.Add(plotter.NewGrid())
	return p
}

func ticks(values []float64) (marks plot.ConstantTicks) {
	for _, v := range values {
		marks = append(marks, plot.Tick{Value: v, Label: fmt.Sprint(v)})
	}
	return marks
}

func addCurve(p *plot.Plot, crowd int, xys plotter.XYs) (*plotter.Line, *plotter.Scatter, error) {
	line, marks, err := plotter.NewLinePoints(xys)
	if err == nil && len(xys) > 0 {
		p.Add(line, marks)
	}
	if err == nil {
		line.Color, line.Width, marks.Color, marks.Shape = colours[crowd], vg.Points(1.5), colours[crowd], plotutil.Shape(crowd)
	}
	return line, marks, err
}

func save(path string, plots ...*plot.Plot) error {
	const margin = vg.Inch / 8
	image := vgimg.New(10*vg.Inch, 4.5*vg.Inch)
	tiles := canvas.Tiles{Rows: 1, Cols: len(plots), PadX: 2 * margin, PadTop: margin, PadRight: margin, PadLeft: margin, PadBottom: margin}
	for i, tile := range plot.Align([][]*plot.Plot{plots}, tiles, canvas.New(image))[0] {
		plots[i].Draw(tile)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = vgimg.PngCanvas{Canvas: image}.WriteTo(file)
	return errors.Join(err, file.Close())
}
