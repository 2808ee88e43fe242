package user

import (
	"context"
	"errors"
)

type hostOptions struct{}

func (*driver) takePart(context.Context) error {
	return errors.New(`a browser can take part only in a task with protocol = "mpc"`)
}
