package codec_test

import (
	"fmt"

	"github.com/headwater/headwater/codec"
)

func Example() {
	type Order struct {
		Total int `json:"total"`
	}
	data, _ := codec.Encode(Order{Total: 30})

	var order Order
	err := codec.Decode(data, &order)
	fmt.Println(string(data), order, err)
	fmt.Println(codec.Decode([]byte("null"), &order))
	// Output:
	// {"total":30} {30} <nil>
	// the value is JSON null
}
