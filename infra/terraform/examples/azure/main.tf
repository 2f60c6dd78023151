terraform {
  required_version = ">= 1.11"

  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "~> 4.74" }
  }
}

provider "azurerm" {
  # The accounts take no keys.
  storage_use_azuread = true
  features {}
}

variable "location" {
  description = "The data, as az://ACCOUNT/CONTAINER/PREFIX, in westus."
  type        = string
}

variable "data_account_id" {
  description = "The resource id of that account."
  type        = string
}

variable "auditor_role_arn" {
  description = "arn:aws:iam::ACCOUNT:role/safeaudit-auditor"
  type        = string
}

variable "aws_issuer_url" {
  description = "From \"aws iam get-outbound-web-identity-federation-info\"."
  type        = string
}

variable "sealers" {
  description = "The object ids of those who seal the data on Azure."
  type        = set(string)
  default     = []
}

module "safeaudit" {
  source           = "../../azure"
  region           = "westus"
  datasets         = { records = var.location }
  data_account_ids = [var.data_account_id]
  identity_json    = file("identity.json")
  auditor_role_arn = var.auditor_role_arn
  aws_issuer_url   = var.aws_issuer_url
  sealers          = var.sealers
}

output "site" {
  description = "Paste it under \"sites:\" in safeaudit.yaml."
  value       = "azure: ${module.safeaudit.site}"
}
