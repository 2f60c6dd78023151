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

variable "gcp_project_id" {
  description = "The project that gets Google's prover."
  type        = string
}

variable "azure_data_account_ids" {
  description = "The resource id of each storage account that holds a dataset."
  type        = set(string)
}

variable "aws_issuer_url" {
  description = "From \"aws iam get-outbound-web-identity-federation-info\"."
  type        = string
}

variable "gcp_sealers" {
  description = "Who seals the data on Google Cloud, such as [\"user:ada@acme.example\"]."
  type        = set(string)
  default     = []
}

variable "azure_sealers" {
  description = "The object ids of those who seal the data on Azure."
  type        = set(string)
  default     = []
}

locals {
  config_file      = "${path.module}/safeaudit.yaml"
  config           = yamldecode(file(local.config_file))
  auditor_role_arn = "arn:aws:iam::${local.config.aws.account}:role/${local.config.aws.name}-auditor"

  datasets = {
    for site in ["gcp", "azure"] :
    site => { for name, dataset in local.config.datasets : name => dataset.location if try(dataset.site, "") == site }
  }
  private_datasets = [for name, dataset in local.config.datasets : name if try(dataset.scheme, "") == "private"]
}

module "gcp" {
  source           = "../../gcp"
  project_id       = var.gcp_project_id
  region           = "us-central1"
  datasets         = local.datasets.gcp
  private_datasets = setintersection(local.private_datasets, keys(local.datasets.gcp))
  identity_json    = file("identity.json")
  auditor_role_arn = local.auditor_role_arn
  sealers          = var.gcp_sealers
}

module "azure" {
  source           = "../../azure"
  region           = "westus"
  datasets         = local.datasets.azure
  private_datasets = setintersection(local.private_datasets, keys(local.datasets.azure))
  data_account_ids = var.azure_data_account_ids
  identity_json    = file("identity.json")
  auditor_role_arn = local.auditor_role_arn
  aws_issuer_url   = var.aws_issuer_url
  sealers          = var.azure_sealers
}

# Left out until the output "sites" has been pasted into safeaudit.yaml.
module "aws" {
  count = can([local.config.sites.gcp, local.config.sites.azure]) ? 1 : 0

  source      = "../../aws"
  config_file = local.config_file
}

output "sites" {
  description = "Append it to safeaudit.yaml."
  value       = "  gcp: ${module.gcp.site}\n  azure: ${module.azure.site}\n"
}
