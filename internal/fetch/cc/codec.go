package cc

import "encoding/binary"

// A codable value lists its fields once, for both encoding and decoding.
type codable interface{ code(c *codec) }

// A codec appends fields to data, or takes them from it.
type codec struct {
	data     []byte
	decoding bool
}

func encode(prefix []byte, value codable) []byte {
	c := codec{data: prefix}
	value.code(&c)
	return c.data
}

// decode takes bytes that a checksum has vouched for.
func decode[T codable](data []byte, value T) T {
	value.code(&codec{data: data, decoding: true})
	return value
}

func (c *codec) numbers(numbers ...*int64) {
	for _, number := range numbers {
		if !c.decoding {
			c.data = binary.AppendVarint(c.data, *number)
			continue
		}
		value, size := binary.Varint(c.data)
		*number = value
		c.data = c.data[size:]
	}
}

func (c *codec) keys(keys ...*uint64) {
	for _, key := range keys {
		number := int64(*key)
		c.numbers(&number)
		*key = uint64(number)
	}
}

func (c *codec) texts(texts ...*string) {
	for _, text := range texts {
		size := int64(len(*text))
		c.numbers(&size)
		if !c.decoding {
			c.data = append(c.data, *text...)
			continue
		}
		*text = string(c.data[:size])
		c.data = c.data[size:]
	}
}

func codeList[T any](c *codec, list *[]T, code func(item *T)) {
	size := int64(len(*list))
	c.numbers(&size)
	if c.decoding {
		*list = make([]T, size)
	}
	for i := range *list {
		code(&(*list)[i])
	}
}
