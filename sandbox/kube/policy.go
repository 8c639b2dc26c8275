package kube

import (
	"context"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/errand-bot/errand/sandbox"
)

const policyName = "errand-sandboxes"

type networkPolicy struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		PodSelector metav1.LabelSelector `json:"podSelector"`
		PolicyTypes []string             `json:"policyTypes"`
		// Only the number of rules matters.
		Ingress []struct{} `json:"ingress,omitempty"`
		Egress  []struct{} `json:"egress,omitempty"`
	} `json:"spec"`
}

// denyAll sees to it that the namespace's policies allow a sandbox no traffic. Policies add up, so one that allows
// something cannot be overruled. Whether the cluster enforces them is for the egress probe to find out.
func (b *Backend) denyAll(ctx context.Context) error {
	var policies struct{ Items []networkPolicy }
	if err := b.api.call(ctx, http.MethodGet, b.api.policies, nil, &policies); err != nil {
		return err
	}
	var denied []string
	for _, policy := range policies.Items {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err != nil {
			return err
		}
		if !selector.Matches(labels.Set(podLabels())) {
			continue
		}
		if len(policy.Spec.Ingress)+len(policy.Spec.Egress) > 0 {
			return sandbox.Errorf(sandbox.CodeEgress, "start", "the NetworkPolicy %s allows sandboxes traffic of their own; "+
				"make it leave out pods labelled %s=%s, or set sandbox.kubernetes.namespace to one of their own",
				policy.Metadata.Name, nameLabel, nameValue)
		}
		denied = append(denied, policy.Spec.PolicyTypes...)
	}
	if slices.Contains(denied, "Ingress") && slices.Contains(denied, "Egress") {
		return nil
	}
	if slices.ContainsFunc(policies.Items, func(p networkPolicy) bool { return p.Metadata.Name == policyName }) {
		return sandbox.Errorf(sandbox.CodeEgress, "start",
			"the NetworkPolicy %s no longer denies sandboxes all traffic; delete it, and Errand makes it again", policyName)
	}

	policy := networkPolicy{
		TypeMeta: metav1.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy"},
		Metadata: metav1.ObjectMeta{Name: policyName},
	}
	policy.Spec.PodSelector.MatchLabels = map[string]string{nameLabel: nameValue}
	policy.Spec.PolicyTypes = []string{"Ingress", "Egress"}
	switch err := b.api.call(ctx, http.MethodPost, b.api.policies+strictly, policy, nil); {
	case isStatus(err, http.StatusNotFound):
		return sandbox.Errorf(sandbox.CodeUnavailable, "start", "%w; run `kubectl create namespace %s`", err, b.config.Namespace)
	case isStatus(err, http.StatusConflict): // another sandbox was quicker
		return nil
	default:
		return err
	}
}
