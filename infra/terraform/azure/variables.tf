variable "region" {
  description = "Where the data is. Reading it from another region is paid for."
  type        = string

  validation {
    condition     = can(regex("^[a-z]+\\d*$", var.region))
    error_message = "Expected a region's short name, such as westus."
  }
}

variable "datasets" {
  description = "The location of each dataset, by its name in safeaudit.yaml."
  type        = map(string)

  validation {
    condition = length(var.datasets) > 0 && alltrue([
      for name, location in var.datasets :
      can(regex("^[A-Za-z0-9][\\w.-]{0,62}$", name)) && can(regex("^az://[a-z0-9]{3,24}/[a-z0-9$-]{3,63}(/[^']*)?$", location))
    ])
    error_message = "Expected at least one dataset, such as { media = \"az://ACCOUNT/CONTAINER/PREFIX\" }, with no apostrophe."
  }
}

variable "data_account_ids" {
  description = "The resource id of each storage account that holds a dataset."
  type        = set(string)

  validation {
    condition = alltrue([
      for location in values(var.datasets) :
      try(anytrue([for id in var.data_account_ids : endswith(id, "/storageAccounts/${split("/", location)[2]}")]), true)
    ])
    error_message = "A dataset's account is missing. Get its id with: az storage account show --name NAME --query id"
  }
}

variable "aws_issuer_url" {
  description = "The issuer of the auditor's AWS account, which \"aws iam get-outbound-web-identity-federation-info\" prints."
  type        = string

  validation {
    condition     = can(regex("^https://[a-z0-9-]+\\.tokens\\.sts\\.global\\.api\\.aws$", var.aws_issuer_url))
    error_message = "Expected the IssuerIdentifier from: aws iam get-outbound-web-identity-federation-info. It ends in .tokens.sts.global.api.aws, with no slash."
  }
}

variable "vault_datasets" {
  description = "The names of those datasets that are one store of a vault, and so hold their own tags."
  type        = set(string)
  default     = []

  validation {
    condition     = length(setsubtract(var.vault_datasets, keys(var.datasets))) == 0
    error_message = "Each must be a key of \"datasets\"."
  }
}

variable "private_datasets" {
  description = "The names of those datasets that have \"scheme: private\"."
  type        = set(string)
  default     = []

  validation {
    condition     = length(setsubtract(var.private_datasets, keys(var.datasets))) == 0
    error_message = "Each must be a key of \"datasets\"."
  }
}

variable "identity_json" {
  description = "The public identity, as \"safeaudit key export\" prints it."
  type        = string

  validation {
    condition     = try(join(",", keys(jsondecode(var.identity_json))) == "auditors,catalogKey,format,proofKey", false)
    error_message = "Expected the output of \"safeaudit key export\", in UTF-8 with no byte order mark. Never give a secret here."
  }
}

variable "auditor_role_arn" {
  description = "The one AWS role that may call the prover: arn:aws:iam::ACCOUNT:role/NAME-auditor. It need not exist yet."
  type        = string

  validation {
    condition     = can(regex("^arn:aws:iam::\\d{12}:role/[\\w+=,.@-]+$", var.auditor_role_arn))
    error_message = "Expected the ARN of one role, such as arn:aws:iam::111111111111:role/safeaudit-auditor."
  }
}

variable "name" {
  description = "Starts the name of every resource. Two sites in one subscription need two names."
  type        = string
  default     = "safeaudit"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,11}$", var.name))
    error_message = "Use up to 12 lower-case letters, digits and hyphens, starting with a letter."
  }
}

variable "labels" {
  description = "Put on everything that is billed."
  type        = map(string)
  default     = {}
}

variable "sealers" {
  description = "The object ids of those who seal the data, and so may write tags."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for id in var.sealers : can(regex("^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$", id))])
    error_message = "Each must be the object id of a user, group or service principal. Get yours with: az ad signed-in-user show --query id"
  }
}

variable "max_instances" {
  description = "How many calls are served at once. Keep it at or above aws.concurrency."
  type        = number
  default     = 40

  validation {
    condition     = contains(range(40, 1001), var.max_instances)
    error_message = "Expected a whole number from 40 to 1000."
  }
}
