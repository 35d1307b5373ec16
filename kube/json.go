package kube

import (
	"errors"

	"github.com/pando-k8s/pando/internal/text/fastjson"
)

// errMalformed replaces the parser's own errors, which quote the input and so may quote a Secret.
var errMalformed = errors.New("the server's answer is not the JSON that was expected")

// streamError explains why decoding stopped early: a broken connection, or malformed JSON.
func (c *Client) streamError(stream *fastjson.Stream) error {
	if err := stream.ReadError(); err != nil {
		return c.connectionFailed(err)
	}
	return errMalformed
}
