package readings

import (
	"errors"

	"github.com/soothsum/soothsum/task"
)

func openTemporary(*task.Feed) (Source, error) {
	return nil, errors.New("a web page cannot follow a sensor or a live stream")
}
