mock_provider "azuread" {
  override_during = plan

  mock_resource "azuread_application" {
    defaults = { client_id = "33333333-3333-4333-8333-333333333333" }
  }
  mock_resource "azuread_service_principal" {
    defaults = { object_id = "44444444-4444-4444-8444-444444444444" }
  }
}

mock_provider "azurerm" {
  override_during = plan

  mock_data "azurerm_client_config" {
    defaults = {
      tenant_id       = "11111111-1111-4111-8111-111111111111"
      subscription_id = "55555555-5555-4555-8555-555555555555"
      object_id       = "66666666-6666-4666-8666-666666666666"
    }
  }
  mock_resource "azurerm_service_plan" {
    defaults = { id = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Web/serverFarms/plan" }
  }
  mock_resource "azurerm_function_app_flex_consumption" {
    defaults = { default_hostname = "prover.azurewebsites.net" }
  }
  override_resource {
    target = azurerm_storage_account.tags
    values = { id = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/tags" }
  }
  override_resource {
    target = azurerm_storage_account.host
    values = {
      id                    = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/host"
      primary_blob_endpoint = "https://host.blob.core.windows.net/"
    }
  }
  override_resource {
    target = azurerm_storage_container.tags
    values = { id = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/tags/blobServices/default/containers/tags" }
  }
  override_resource {
    target = azurerm_user_assigned_identity.prover
    values = {
      id           = "/subscriptions/s/resourceGroups/g/providers/Microsoft.ManagedIdentity/userAssignedIdentities/prover"
      client_id    = "77777777-7777-4777-8777-777777777777"
      principal_id = "88888888-8888-4888-8888-888888888888"
    }
  }
  override_resource {
    target = azurerm_user_assigned_identity.caller
    values = {
      id           = "/subscriptions/s/resourceGroups/g/providers/Microsoft.ManagedIdentity/userAssignedIdentities/caller"
      client_id    = "22222222-2222-4222-8222-222222222222"
      principal_id = "99999999-9999-4999-8999-999999999999"
    }
  }
}

variables {
  region           = "westus"
  auditor_role_arn = "arn:aws:iam::111111111111:role/safeaudit-auditor"
  aws_issuer_url   = "https://a1b2c3.tokens.sts.global.api.aws"
  datasets         = { all = "az://acme/whole", part = "az://acme/whole/part", raw = "az://acme/shared/raw/" }
  data_account_ids = ["/subscriptions/s/resourceGroups/data/providers/Microsoft.Storage/storageAccounts/acme"]
  private_datasets = ["raw"]
  vault_datasets   = ["raw"]
  sealers          = ["aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa"]
}

run "site" {
  command = plan

  assert {
    condition = alltrue([
      for account in [azurerm_storage_account.tags, azurerm_storage_account.host] :
      !account.shared_access_key_enabled && !account.allow_nested_items_to_be_public
    ]) && azurerm_storage_container.tags.container_access_type == "private" && azurerm_storage_account.tags.blob_properties[0].versioning_enabled
    error_message = "Accounts are private and take no keys, and tags are versioned."
  }
  assert {
    condition = alltrue([
      for grant in concat(values(azurerm_role_assignment.prover_reads_data), [azurerm_role_assignment.prover_reads_tags]) :
      grant.role_definition_name == "Storage Blob Data Reader" && strcontains(grant.scope, "/containers/") &&
      grant.principal_id == azurerm_user_assigned_identity.prover.principal_id
    ]) && endswith(azurerm_role_assignment.prover_owns_host.scope, "/storageAccounts/host")
    error_message = "The prover reads containers, and writes only to its host's account."
  }
  assert {
    condition = (
      azurerm_role_assignment.prover_reads_data["acme/whole"].condition == null &&
      endswith(azurerm_role_assignment.prover_reads_data["acme/shared"].condition, ":path] StringStartsWith 'raw/'))")
    )
    error_message = "Reading is held to the datasets' prefixes."
  }
  assert {
    condition = alltrue([
      for auth in [azurerm_function_app_flex_consumption.prover.auth_settings_v2[0]] :
      auth.auth_enabled && auth.require_authentication && auth.unauthenticated_action == "Return401" &&
      auth.excluded_paths == tolist(["/admin/host/status"]) &&
      auth.active_directory_v2[0].allowed_applications == tolist([azurerm_user_assigned_identity.caller.client_id])
    ]) && azuread_service_principal.prover.app_role_assignment_required
    error_message = "Only the caller gets a token, and only the caller is let in."
  }
  assert {
    condition     = azurerm_function_app_flex_consumption.prover.https_only && !azurerm_function_app_flex_consumption.prover.webdeploy_publish_basic_authentication_enabled
    error_message = "The function takes neither plain HTTP nor a publishing password."
  }
  assert {
    condition     = !contains(keys(azurerm_function_app_flex_consumption.prover.app_settings), "AzureWebJobsStorage")
    error_message = "The provider never reads this setting back, so every plan would show a change."
  }
  assert {
    condition     = azurerm_federated_identity_credential.auditor.subject == var.auditor_role_arn && azurerm_federated_identity_credential.auditor.issuer == var.aws_issuer_url
    error_message = "Only the auditor's role is trusted."
  }
  assert {
    condition = jsondecode(output.site).federation == {
      tenantId = azurerm_function_app_flex_consumption.prover.app_settings.SAFEAUDIT_TENANT_ID
      clientId = azurerm_function_app_flex_consumption.prover.app_settings.SAFEAUDIT_CALLER
      audience = azurerm_function_app_flex_consumption.prover.app_settings.SAFEAUDIT_AUDIENCE
    }
    error_message = "The function admits the token that the site's entry leads to."
  }
}

run "mistakes" {
  command = plan

  variables {
    identity_json    = "{\"secret\": \"00\"}"
    auditor_role_arn = "arn:aws:iam::111111111111:role/*"
    aws_issuer_url   = "https://issuer.test"
    data_account_ids = []
    sealers          = ["ada@acme.test"]
  }

  expect_failures = [var.identity_json, var.auditor_role_arn, var.aws_issuer_url, var.data_account_ids, var.sealers]
}
