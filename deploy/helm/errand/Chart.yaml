apiVersion: v2
name: errand
description: A GitHub App that turns issues into pull requests with a signed proof
type: application
version: 0.1.0
kubeVersion: ">=1.29.0-0"
