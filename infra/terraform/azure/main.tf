# The storage side on Azure: a tag container, and a private prover that can only read data and tags.

data "azurerm_client_config" "this" {}

locals {
  bundle    = "${path.module}/../../../dist/bundles/azure/prover.zip"
  memory_mb = 2048
  tenant_id = data.azurerm_client_config.this.tenant_id
  # The names of storage accounts and function apps are global.
  suffix    = substr(sha256("${data.azurerm_client_config.this.subscription_id}/${var.name}"), 0, 8)
  tag_store = "az://${azurerm_storage_account.tags.name}/${azurerm_storage_container.tags.name}"

  served = {
    for name, location in var.datasets :
    name => {
      location = location
      tagStore = contains(var.vault_datasets, name) ? "${trimsuffix(location, "/")}/tags" : local.tag_store
      scheme   = contains(var.private_datasets, name) ? "private" : "public"
    }
  }

  # How the az command is told which function is meant.
  az_target = "--subscription ${data.azurerm_client_config.this.subscription_id} --resource-group ${azurerm_resource_group.this.name} --name ${azurerm_function_app_flex_consumption.prover.name}"
}

resource "azurerm_resource_group" "this" {
  name     = "${var.name}-site"
  location = var.region
  tags     = var.labels
}

resource "azurerm_service_plan" "this" {
  name                = "${var.name}-prover"
  resource_group_name = azurerm_resource_group.this.name
  location            = var.region
  tags                = var.labels
  os_type             = "Linux"
  sku_name            = "FC1"
}

resource "azurerm_user_assigned_identity" "prover" {
  name                = "${var.name}-prover"
  resource_group_name = azurerm_resource_group.this.name
  location            = var.region
  tags                = var.labels
}

resource "azurerm_function_app_flex_consumption" "prover" {
  name                = "${var.name}-prover-${local.suffix}"
  resource_group_name = azurerm_resource_group.this.name
  location            = var.region
  tags                = var.labels
  service_plan_id     = azurerm_service_plan.this.id

  runtime_name           = "node"
  runtime_version        = "24"
  instance_memory_in_mb  = local.memory_mb
  maximum_instance_count = var.max_instances
  # A call fills the one core, and is metered as if it had the instance to itself.
  http_concurrency = 1

  https_only                                     = true
  webdeploy_publish_basic_authentication_enabled = false

  storage_container_type            = "blobContainer"
  storage_container_endpoint        = "${azurerm_storage_account.host.primary_blob_endpoint}${azurerm_storage_container.code.name}"
  storage_authentication_type       = "UserAssignedIdentity"
  storage_user_assigned_identity_id = azurerm_user_assigned_identity.prover.id

  identity {
    type         = "UserAssigned"
    identity_ids = [azurerm_user_assigned_identity.prover.id]
  }

  site_config {
    minimum_tls_version = "1.2"
  }

  auth_settings_v2 {
    auth_enabled           = true
    require_authentication = true
    unauthenticated_action = "Return401"
    # After an upload, az asks here with the host's master key and no token, and fails unless it is answered.
    excluded_paths = ["/admin/host/status"]

    active_directory_v2 {
      client_id            = azuread_application.prover.client_id
      tenant_auth_endpoint = "https://login.microsoftonline.com/${local.tenant_id}/v2.0"
      allowed_applications = [azurerm_user_assigned_identity.caller.client_id]
    }

    login {}
  }

  app_settings = {
    SAFEAUDIT_IDENTITY  = jsonencode(jsondecode(var.identity_json))
    SAFEAUDIT_DATASETS  = jsonencode(local.served)
    SAFEAUDIT_RUNS_IN   = "azure:${var.region}"
    SAFEAUDIT_MEMORY_MB = local.memory_mb
    SAFEAUDIT_AUDIENCE  = azuread_application.prover.client_id
    SAFEAUDIT_TENANT_ID = local.tenant_id
    SAFEAUDIT_CALLER    = azurerm_user_assigned_identity.caller.client_id

    AZURE_CLIENT_ID         = azurerm_user_assigned_identity.prover.client_id
    AZURE_TOKEN_CREDENTIALS = "ManagedIdentityCredential"

    AzureWebJobsStorage__accountName = azurerm_storage_account.host.name
    AzureWebJobsStorage__credential  = "managedidentity"
    AzureWebJobsStorage__clientId    = azurerm_user_assigned_identity.prover.client_id
  }

  depends_on = [azurerm_role_assignment.prover_owns_host]
}

# The provider's zip_deploy_file calls an endpoint that Flex Consumption does not have.
resource "terraform_data" "code" {
  triggers_replace = [filesha256(local.bundle)]

  # Whenever the provider writes the function it adds this setting, with an empty key, and the host prefers it to the
  # identity. An empty value would hide it too, but the provider never reads that back, so no plan would be empty.
  provisioner "local-exec" {
    command = "az functionapp config appsettings delete --setting-names AzureWebJobsStorage --output none ${local.az_target}"
  }

  provisioner "local-exec" {
    working_dir = dirname(local.bundle)
    command     = "az functionapp deployment source config-zip --src prover.zip --build-remote false ${local.az_target}"
  }

  lifecycle {
    replace_triggered_by = [azurerm_function_app_flex_consumption.prover]
  }
}
