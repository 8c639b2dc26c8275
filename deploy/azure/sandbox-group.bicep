// A group for Errand's sandboxes, and the one role that the server needs in it.

@description('The name of the sandbox group.')
param name string = 'errand'

@description('A region that offers Azure Container Apps Sandboxes.')
param location string = resourceGroup().location

@description('The object id of the identity that the Errand server runs as.')
@minLength(36)
@maxLength(36)
param serverPrincipalId string

@description('ServicePrincipal for a managed identity or an app; User for trying it from a laptop.')
@allowed(['ServicePrincipal', 'User', 'Group'])
param serverPrincipalType string = 'ServicePrincipal'

param tags object = {}

// Container Apps SandboxGroup Data Owner
var dataOwner = subscriptionResourceId('Microsoft.Authorization/roleDefinitions', 'c24cf47c-5077-412d-a19c-45202126392c')

// The group has no identity, since code in every sandbox could use it. Bicep has no types for this preview.
#disable-next-line BCP081
resource group 'Microsoft.App/sandboxGroups@2026-02-01-preview' = {
  name: name
  location: location
  tags: tags
  properties: {}
}

resource serverRole 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(group.id, serverPrincipalId, dataOwner)
  scope: group
  properties: {
    roleDefinitionId: dataOwner
    principalId: serverPrincipalId
    principalType: serverPrincipalType
  }
}

@description('The keys of sandbox.azure in errand.yml, but for the disk.')
output settings object = {
  subscription: subscription().subscriptionId
  resource_group: resourceGroup().name
  group: group.name
  region: location
}
