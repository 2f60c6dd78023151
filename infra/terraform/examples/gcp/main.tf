terraform {
  required_version = ">= 1.11"
}

variable "project_id" {
  description = "The project that gets the prover."
  type        = string
}

variable "location" {
  description = "The data, as gs://BUCKET/PREFIX, in us-central1."
  type        = string
}

variable "auditor_role_arn" {
  description = "arn:aws:iam::ACCOUNT:role/safeaudit-auditor"
  type        = string
}

variable "sealers" {
  description = "Who seals the data on Google Cloud, such as [\"user:ada@acme.example\"]."
  type        = set(string)
  default     = []
}

module "safeaudit" {
  source           = "../../gcp"
  project_id       = var.project_id
  region           = "us-central1"
  datasets         = { research = var.location }
  identity_json    = file("identity.json")
  auditor_role_arn = var.auditor_role_arn
  sealers          = var.sealers
}

output "site" {
  description = "Paste it under \"sites:\" in safeaudit.yaml."
  value       = "gcp: ${module.safeaudit.site}"
}
