package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
)

// jsonColumn stores what a pointer points at as JSON.
type jsonColumn struct{ pointer any }

func (c jsonColumn) Value() (driver.Value, error) {
	text, err := json.Marshal(c.pointer)
	return string(text), err
}

func (c jsonColumn) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("JSON is stored as %T", value)
	}
	return json.Unmarshal([]byte(text), c.pointer)
}

// JSON keeps a value in one column.
type JSON[T any] struct{ V T }

// Value implements driver.Valuer.
func (j JSON[T]) Value() (driver.Value, error) { return jsonColumn{j.V}.Value() }

// Scan implements sql.Scanner.
func (j *JSON[T]) Scan(value any) error { return jsonColumn{&j.V}.Scan(value) }
