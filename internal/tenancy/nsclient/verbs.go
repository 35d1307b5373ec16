package nsclient

import (
	"context"
	"fmt"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// Move plans to put a sub-namespace, with all below it, under another parent.
func (c *Client) Move(ctx context.Context, name, parent string) (*Plan, error) {
	return c.relink(ctx, name, fmt.Sprintf("move %s below %s", name, parent), func(current position) (position, error) {
		if current.parent == "" {
			return current, fmt.Errorf("%s is not a sub-namespace; to make it one: pando ns graft %[1]s %s",
				name, parent)
		}
		return position{parent: parent}, nil
	})
}

// Graft plans to make a namespace a sub-namespace. It loses its type and its template.
func (c *Client) Graft(ctx context.Context, name, parent string) (*Plan, error) {
	summary := fmt.Sprintf("graft %s below %s", name, parent)
	return c.relink(ctx, name, summary, func(current position) (position, error) {
		if current.parent != "" && current.parent != parent {
			return current, fmt.Errorf("%s is a sub-namespace already; "+
				"to give it another parent: pando ns move %[1]s %s", name, parent)
		}
		return position{parent: parent}, nil
	})
}

// Cut plans to make a sub-namespace a root.
func (c *Client) Cut(ctx context.Context, name string) (*Plan, error) {
	return c.relink(ctx, name, fmt.Sprintf("make %s a root", name), func(current position) (position, error) {
		switch {
		case current.parent != "":
			return position{kind: v2.TypeRoot}, nil
		case current.kind == v2.TypeRoot:
			return current, nil
		default:
			return current, fmt.Errorf("%s is not a sub-namespace; to make it a root: pando ns set-type %[1]s root",
				name)
		}
	})
}

// SetType plans to make a namespace a root, a template or, with "", neither.
func (c *Client) SetType(ctx context.Context, name, kind string) (*Plan, error) {
	summary := fmt.Sprintf("make %s a %s", name, kind)
	if kind == "" {
		summary = fmt.Sprintf("make %s neither a root nor a template", name)
	}
	return c.relink(ctx, name, summary, func(current position) (position, error) {
		current.kind = kind
		return current, nil
	})
}

// SetTemplate plans to have a namespace inherit from a template or, with "", from none.
func (c *Client) SetTemplate(ctx context.Context, name, template string) (*Plan, error) {
	summary := fmt.Sprintf("give %s the template %s", name, template)
	if template == "" {
		summary = fmt.Sprintf("give %s no template", name)
	}
	return c.relink(ctx, name, summary, func(current position) (position, error) {
		current.template = template
		return current, nil
	})
}
